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
	for _, e := range slices.Concat(s.embeds, s.assembly.files) {
		parts = append(parts, "embed "+e.name)
	}
	for _, use := range (Sources{[]sourceFile{{source: s}}}).Clock(nil) {
		parts = append(parts, use.Macro)
	}
	if s.computed {
		parts = append(parts, "computed")
	}
	if s.assembly.unknown || s.unknownReason != "" {
		parts = append(parts, "unknown")
	}
	return strings.Join(parts, ", ")
}

func TestScan(t *testing.T) {
	for text, want := range map[string]string{
		"\xef\xbb\xbf#include <a.h>\r\n # /**/ inc\\ \r\nlude \"caf\xe9.h\"":   "include a.h, include caf\xe9.h",
		"#include <a//b.h>\n%:include_next <c/*.h>\nx #include <no.h>":         "include a//b.h, include c/*.h",
		"/* #include <no.h>\n__DATE__ */ // __TIME__ \\\n__TIME__\n":           "",
		`"__DATE__ \" __TIME__" my__DATE__ R"x(")" __DATE__ )x"`:               "",
		"'\"' __DATE__ 1'000 __TIME__\n#error don't\n__TIMESTAMP__":            "__DATE__, __TIME__, __TIMESTAMP__",
		"R\"(/*)\"\n#include <a.h>\n/**/":                                      "include a.h",
		"#include HEADER":                                                      "computed",
		"??" + "=include <a.h>":                                                "unknown",
		`asm(".text\n\t.incbin \"a.bin\"\n.include \"b.s\"");`:                 "embed a.bin, embed b.s",
		"asm(\"\\56IN\" /**/\n# 3 \"a.c\"\n#include <a.h>\nR\"(cbin \"a\")\")": "include a.h, embed a",
		"#embed <b.bin> limit(1)":                                              "embed b.bin",
		"#embed NAME":                                                          "unknown",
		`asm(".incbin \"" FILE "\"");`:                                         "unknown",
		`asm(".incbin " QUOTED);`:                                              "unknown",
		`asm(".irp x, bin\n.inc\\x \"a\"\n.endr");`:                            "unknown",
		`__asm__ volatile(".inc{bin|x} \"a\"" :);`:                             "unknown",
		`asm((text()));`:                                                       "unknown",
		`printf("%d.%d"); asm(".L%=: nop" :); x.include("a.include b");`:       "",
	} {
		if got := scan([]byte(text)).String(); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestQueriesEndInANameOrAreUnknown(t *testing.T) {
	const asks, unknown = "asks", "unknown"
	for text, want := range map[string]string{
		"#if defined(__has_include) && __has_include( <a.h> )":                                  asks,
		"#define HAVE __has_include(\"a.h\")\n#if 0\n#elif HAVE":                                asks,
		"#define H(x) __has_include(x)\n#define G(...) H(__VA_ARGS__)\n#if G(<a.h>)":            asks,
		"#define H __has_include\n#define N <a.h>\n#if H(N)":                                    asks,
		"#define J(a, b) a##b\n#define HAVE_A __has_include(<a.h>)\n#if J(HAVE_, A)":            asks,
		"#define UNUSED(x) __has_include(#x)\n#define __has_include(y) 0\n#ifdef __has_include": "",
		"#ifdef N\n#if __has_include(N)":                                                        "",
		"#define H(x) __has_include(<x>)\n#if H(a.h)":                                           unknown,
		"#define H(x) __has_include(x)\n#define D a\n#if H(<D.h>)":                              unknown,
		"#define N <b.h>\n#define N S(a.h)\n#if __has_include(N)":                               unknown,
		"#define CALL(f, x) f(x)\n#if CALL(__has_include, <a.h>)":                               unknown,
		"#define J(a, b) a##b\n#if J(__has, _include)(<a.h>)":                                   unknown,
		"#define J(a, b) a##b\n#define HAS(x) __has_include(x)\n#if J(H, AS)(<a.h>)":            unknown,
		"#if __has_include(__FILE__)":                                                           unknown,
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "a.c"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		found, got := new(Scanner).Explain(Compile{Dir: dir, Sources: []string{"a.c"}, Dirs: []string{"inc"}}, nil), ""
		if found.Unknown != "" {
			got = unknown
		} else if slices.Contains(found.Absent, filepath.Join(dir, "inc", "a.h")) {
			got = asks
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAClockMacroInPiecesIsSuspected(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rest := rapid.SampledFrom(ClockMacros()).Draw(t, "macro")
		var words []string
		for rest != "" {
			size := rapid.IntRange(1, len(rest)).Draw(t, "size")
			words, rest = append(words, rest[:size]), rest[size:]
		}
		if (Sources{}).ClockError([]string{"NOW=J(" + strings.Join(words, ",") + ")"}) == nil {
			t.Fatalf("%q", words)
		}
	})
	if err := (Sources{}).ClockError([]string{"NOW=J(__, TIM, __)"}); err != nil {
		t.Error(err)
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
			// Only a scan so long after the first is remembered.
			scanner.Read("/", []string{path})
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
