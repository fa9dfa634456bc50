package shell

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestQuotedWordsReadBackAsThemselves(t *testing.T) {
	word := rapid.StringOf(rapid.RuneFrom([]rune("aZ9_=@%+,-./: \t\n'\"\\$`*?[]{}()<>|&;#~!é")))
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SliceOfN(word, 1, 4).Draw(t, "args")
		line := QuotePOSIX(args...)
		chain, err := parsePOSIX(line, "", nil)
		if err != nil || len(chain.Calls) != 1 || !slices.Equal(chain.Calls[0].Args, args) {
			t.Fatalf("%q reads as %q, %v", line, chain.Calls, err)
		}
	})
}
