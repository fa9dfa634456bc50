package nvcc

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

func TestOnlySkippedTextIsLeftOut(t *testing.T) {
	for _, c := range []struct {
		text string
		same bool
	}{
		{"a\n#if 0\n# 4\n@\n#endif\nb\n", true},
		{"auto s = R\"(\n)\"; /* \" */ int n = 1'000;\nauto t = \"/*\";\n#if 0\n@\n#endif\n", true},
		{"#if 0\n@\n#else\n#endif\n", false},
		{"#if 0\n#else\n@\n#endif\n", false},
		{"#if 0\n#if 1\n#endif\n#else\n@\n#endif\n", false},
		{"auto s = R\"x(\n)\"\n#if 0\n@\n#endif\n)x\";\n", false},
		{"#define M \\\n#if 0\n@\n#endif\n", false},
		{"/*\n#if 0\n*/\n@\n/*\n#endif\n*/\n", false},
		{"#if 0\n\"??= @\"\n#endif\n", false},
		{"#if 0\n@\n", false},
	} {
		one, two := withoutSkipped([]byte(strings.ReplaceAll(c.text, "@", "1"))), withoutSkipped([]byte(strings.ReplaceAll(c.text, "@", "2")))
		if bytes.Equal(one, two) != c.same {
			t.Errorf("%q gives %q and %q", c.text, one, two)
		}
	}
}

// Texts that come to the same must be the same to the real preprocessor.
func TestSkippedTextBesideThePreprocessor(t *testing.T) {
	gcc := testtool.Need(t, "gcc")
	pieces := []string{
		"#if 0\n@#endif\n", "#if 0\n@#endif\n", "#if 0\n@#endif\n", "#if 0\n", "#endif\n", "#else\n", "@", "# 7\n", "# 7\n", "\n", "__LINE__\n", "__LINE__\n",
		"R\"(\n", ")\"\n", "/*\n", "*/\n", "\"/*\"\n", "a \\\n",
	}
	preprocess := func(text string) string {
		cmd := exec.Command(gcc, "-E", "-P", "-x", "c++", "-")
		cmd.Stdin = strings.NewReader(text)
		output, err := cmd.Output()
		if err != nil {
			return "an error"
		}
		return string(output)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 7).Draw(t, "pieces"), "")
		one, two := strings.ReplaceAll(text, "@", "x\n"), strings.ReplaceAll(text, "@", rapid.SampledFrom([]string{"y\n", "y\n# 3\nz\n"}).Draw(t, "edit"))
		if one != two && bytes.Equal(withoutSkipped([]byte(one)), withoutSkipped([]byte(two))) && preprocess(one) != preprocess(two) {
			t.Fatalf("%q and %q are taken for the same", one, two)
		}
	})
}
