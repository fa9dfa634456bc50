package include

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func (s *source) String() string {
	var parts []string
	for _, d := range s.includes {
		parts = append(parts, "include "+d.name)
	}
	for _, d := range s.queries {
		parts = append(parts, "query "+d.name)
	}
	for _, e := range s.embeds {
		parts = append(parts, "embed "+e.name)
	}
	parts = slices.Concat(parts, s.queryMacros, s.clock)
	if s.computed {
		parts = append(parts, "computed")
	}
	if s.unknownEmbed {
		parts = append(parts, "unknown embed")
	}
	return strings.Join(parts, ", ")
}

func TestScan(t *testing.T) {
	for text, want := range map[string]string{
		"\xef\xbb\xbf#include <a.h>\r\n # /**/ inc\\\r\nlude \"caf\xe9.h\"":   "include a.h, include caf\xe9.h",
		"#include <a//b.h>\n%:include_next <c/*.h>\nx #include <no.h>":        "include a//b.h, include c/*.h",
		"/* #include <no.h>\n__DATE__ */ // __TIME__ \\\n__TIME__\n":          "",
		`"__DATE__ \" __TIME__" my__DATE__ R"x(")" __DATE__ )x"`:              "",
		"'\"' __DATE__ 1'000 __TIME__\n#error don't\n__TIMESTAMP__":           "__DATE__, __TIME__, __TIMESTAMP__",
		"R\"(/*)\"\n#include <a.h>\n/**/":                                     "include a.h",
		"#include HEADER":                                                     "computed",
		"#if defined(__has_include) && __has_include( <a.h> ) || MY(\"b.h\")": "query a.h, query b.h",
		"#define HAS(x) __has_include(x)\n#define __has_include(y) 0":         "",
		"#define HAVE __has_include(<a.h>)\n#if __has_include(NAME)":          "query a.h, NAME",
		`asm(".text\n\t.incbin \"a.bin\"\n.include \"b.s\"");`:                "embed a.bin, embed b.s",
		"label: .incbin \"a.bin\", 4\n#embed <b.bin> limit(1)":                "embed a.bin, embed b.bin",
		`asm(".incbin \"" FILE "\"");`:                                        "unknown embed",
		`asm(".incbin " QUOTED);`:                                             "unknown embed",
		".macro M f\n.incbin \"\\f\"":                                         "unknown embed",
		"x.include(y);\n.include = 1,\n.includes\n\"a.include b\" \".inc\"":   "",
	} {
		if got := scan([]byte(text)).String(); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// Whatever a line holds, short of opening a comment or a raw string, the
// directive on the next is found.
func TestScanRecoversAtEachLine(t *testing.T) {
	pieces := []string{"#", "include", "define", "if", " ", "\"", "'", "\\x", "(", ")", "<", ">", "R", "1", ".incbin", "__has_include", "//", "\n", "\x00"}
	rapid.Check(t, func(t *rapid.T) {
		noise := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "noise"), "")
		scan([]byte(noise))
		found := scan([]byte(noise + "\n#include <last.h>")).includes
		if len(found) == 0 || found[len(found)-1].name != "last.h" {
			t.Fatalf("got %v", found)
		}
	})
}

func TestAnEditThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.c")
	var scanner Scanner
	for i, macro := range []string{"__DATE__", "__TIME__"} {
		if err := os.WriteFile(path, []byte(macro), 0o644); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)); err != nil {
			t.Fatal(err)
		}
		if i == 0 {
			// Only then is the first scan remembered.
			time.Sleep(settleTime + 50*time.Millisecond)
		}
		if got, want := scanner.Read("/", []string{path}).Clock(nil), []ClockUse{{macro, path}}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func BenchmarkScan(b *testing.B) {
	var text []byte
	for i := range 1000 {
		text = fmt.Appendf(text, "#include <h%d.h>\n/// Adds.\ninline int add%[1]d(const T& a, int b) { return a.get(\"x\") + b; }\n", i)
	}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		scan(text)
	}
}
