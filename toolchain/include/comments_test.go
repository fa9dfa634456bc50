package include

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

func TestWithoutWords(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"int a; // one\n", "int a;\t/* two, déjà */\n", true},
		{"int a; // one\r\n", "int a;\r\n// more\r\n\r\n", true},
		{"/* one\n * two\n */\nint a;", "/** \\brief three\n four\n five */\nint a;", true},
		{"f(/*a=*/1);\n", "f(/*b=*/1);\n", true},
		{"#include <a.h> // one\n#define A 1 /* one\n */\n", "#include <a.h> // two\n#define A 1 /* two\n */\n", true},
		{"R\"(\n/* )\";\n*/\n// one\nint a;\n", "R\"(\n/* )\";\n*/\n// two\nint a;\n", true},
		{"// a fallback\nint a;\n", "// a waterfall\nint a;\n", true},
		{"f(/*a=*/1);\n", "f(/*ab=*/1);\n", false},
		{"// one\nint a;\n", "// one\n// two\nint a;\n", false},
		{"// one\nint a;\n", " // one\nint a;\n", false},
		{"// one\nint a;\n", "\nint a;\n", false},
		{"// one\nint a;\n", "// FALL-THRU\nint a;\n", false},
		{"// one\nint a;\n", "// one\u202e\nint a;\n", false},
		{"// one\nint a;\n", "// one\xe9\nint a;\n", false},
		{"// one\nint a;\n", "// one\\ \nint a;\n", false},
		{"// one\nint a;\n", "// one??/\nint a;\n", false},
		{"// one\rint a;\n", "// one\rint b;\n", false},
		{"/* one */\nint a;\n", "/* /* */\nint a;\n", false},
		{"#include <a//b>\n", "#include <a//c>\n", false},
		{"#if __has_include(<a//b>)\n", "#if __has_include(<a//c>)\n", false},
		{"#include \"a\\\" \"//b\"\n", "#include \"a\\\" \"//c\"\n", false},
		{"#warning a // b\n", "#warning a // c\n", false},
		{"f(1'0, '\"', \"//a\");\n", "f(1'0, '\"', \"//b\");\n", false},
		{"R\"x(\n// a\n)x\";\n", "R\"x(\n// b\n)x\";\n", false},
		{"R\\\n\"(\n// a\n)\";\n", "R\\\n\"(\n// b\n)\";\n", false},
		{"int a;\n", "int a;\n// no newline", false},
	} {
		if a, b := WithoutWords([]byte(c.a)), WithoutWords([]byte(c.b)); bytes.Equal(a, b) != c.same {
			t.Errorf("%q gives %q, and %q gives %q", c.a, a, c.b, b)
		}
	}
}

// soup joins pieces that open, close or only look like comments, strings and directives.
var soup = rapid.Custom(func(t *rapid.T) string {
	plain := []string{"\n", "\n", "\n", "\r\n", " ", "\t", "a", "b;", "1", "word ", "é", "// w", "/* w */", "/* w\n w */\n", "/*", "*/", `"s"`, "'c'"}
	odd := []string{
		"/", "*", `\`, "\\\n", "\\ \n", `"`, "'", "1'0", `R"(`, `)"`, `R"x(`, `)x"`, "R", "<", ">", "(", "#", "??/", "\u202e", "\xe9", "\f",
		"\n#define M ", "M", "\n#pragma p ", "\n#warning ", "\n%:warning ", "\n#if __has_include(<a//b>)\nyes\n#endif", "\n#if 0\n", "\n#endif",
	}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(append(append(plain, plain...), odd...)), 4, 40).Draw(t, "pieces"), "") + "\n\n*/ )\" )x\"\nend __LINE__\n"
})

// TestWithoutWordsKeepsTheTokens has the real preprocessors read each text before and after.
func TestWithoutWordsKeepsTheTokens(t *testing.T) {
	const count = 600
	before, after := t.TempDir(), t.TempDir()
	names, texts := make([]string, 0, count), map[string]string{}
	first := rapid.IntRange(0, 1<<30).Example(testSeed())
	for seed := first; len(names) < count; seed++ {
		text := soup.Example(seed)
		if stripped := WithoutWords([]byte(text)); string(stripped) != text {
			name := fmt.Sprint(len(names), ".h")
			names, texts[name] = append(names, name), text
			testtool.Must(0, os.WriteFile(filepath.Join(before, name), []byte(text), 0o644))
			testtool.Must(0, os.WriteFile(filepath.Join(after, name), stripped, 0o644))
		}
	}
	for _, dir := range []string{before, after} {
		all := "#undef M\n#include \"" + strings.Join(names, "\"\n#undef M\n#include \"") + "\"\n"
		testtool.Must(0, os.WriteFile(filepath.Join(dir, "all"), []byte(all), 0o644))
	}
	header := regexp.MustCompile(`\d+\.h`)
	gcc, clang := testtool.Need(t, "gcc"), testtool.Need(t, "clang-16")
	const gccFlags, clangFlags = " -fno-diagnostics-show-caret -fdiagnostics-column-unit=byte -Wbidi-chars=any", " -fno-caret-diagnostics -ferror-limit=0 -Winvalid-utf8"
	for _, command := range []string{
		gcc + " -xc -std=c99" + gccFlags, gcc + " -xc -std=gnu2x" + gccFlags, gcc + " -xc++ -std=c++98" + gccFlags, gcc + " -xc++ -std=gnu++17" + gccFlags,
		clang + " -xc -std=gnu11" + clangFlags, clang + " -xc++ -std=c++14" + clangFlags,
	} {
		read := func(dir string) []string {
			words := append(strings.Fields(command), "-Wall", "-pedantic", "-E", "all")
			var printed, messages bytes.Buffer
			cmd := exec.Command(words[0], words[1:]...)
			cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &printed, &messages
			// Many of the texts have errors.
			_ = cmd.Run()
			if !strings.Contains(printed.String(), names[count-1]) {
				t.Fatalf("%s stopped early:\n%s", command, messages.String())
			}
			return strings.Split(printed.String()+messages.String(), "\n")
		}
		want, got, name := read(before), read(after), ""
		for i, line := range want {
			if found := header.FindString(line); found != "" {
				name = found
			}
			if i >= len(got) || got[i] != line {
				t.Fatalf("%s prints %q for %q,\nbut %q for %q", command, line, texts[name], got[min(i, len(got)-1)], WithoutWords([]byte(texts[name])))
			}
		}
	}
}

func testSeed() (seed int) {
	_, _ = fmt.Sscan(os.Getenv("RAPID_SEED"), &seed)
	return seed
}
