package gcc

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/driver"
)

func TestResponseFileHoldsTheArguments(t *testing.T) {
	words := rapid.SliceOf(rapid.StringOf(rapid.RuneFrom([]rune("a é'\"\\\n"))))
	rapid.Check(t, func(t *rapid.T) {
		req := driver.SpellRequest{
			Tool: driver.Tool{Path: "ar", Family: familyAr}, Kind: driver.Archive, Output: "x.a", Inputs: words.Draw(t, "inputs"),
		}
		whole, _ := New().Spell(t.Context(), req)
		req.ResponseFile = "x.rsp"
		short, err := New().Spell(t.Context(), req)
		if err != nil || !slices.Equal(short.Commands[0], []string{"ar", "@x.rsp"}) || !slices.Equal(splitWords(short.ResponseContent), whole.Commands[0][1:]) {
			t.Fatalf("%q became %q with %q: %v", whole.Commands, short.Commands, short.ResponseContent, err)
		}
	})
}
