package gcc

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestUnsupportedConstruct(t *testing.T) {
	kept := rapid.SliceOf(rapid.SampledFrom([]string{
		"int a[b[1]];", "[[nodiscard(\"register\")]]", "__attribute__((__aligned__(sizeof(section)), packed))", "[[using gnu: cold, pure]]",
		"f(1'0, '\"', constructor);", "R\"x(\n[[odd]] \")x\"", "\n# 3 \"register.h\" 1\n", "\n#define R register\n", "__attribute(())", "A<::B> a;",
	}))
	lost := map[string]string{
		"__attribute__((unused, __init_priority__(200)))": "init_priority", "[[__gnu__::constructor(1)]]": "constructor",
		"[\n# 1 \"a.h\"\n[cold, gnu::section(\"a\")]]": "section", "__attribute\n((ifunc))": "ifunc", "<:<:odd:>:>": "digraphs",
		"register long r asm(\"rbx\");": "register",
	}
	rapid.Check(t, func(t *rapid.T) {
		before, after := strings.Join(kept.Draw(t, "before"), " "), strings.Join(kept.Draw(t, "after"), " ")
		if got := unsupportedConstruct(listing(before + " " + after)); got != "" {
			t.Fatalf("found %s", got)
		}
		for text, want := range lost {
			if got := unsupportedConstruct(listing(before + " " + text + " " + after)); !strings.HasSuffix(got, " "+want) {
				t.Fatalf("found %q around %s", got, text)
			}
		}
	})
}

func TestRenamedNames(t *testing.T) {
	for text, want := range map[string]string{
		`char *index(char *, int) noexcept __asm("index");`:                                                "",
		`extern int scan(const char *s, ...) noexcept(true) __asm__("" "other");`:                          "scan",
		`int a, b[2] asm("c"), (*d)() asm("e");`:                                                           ", b",
		`void f(int i) { asm("nop"); if (i) asm("nop"); else __asm__ volatile(""); }`:                      "",
		`inline namespace v1 __attribute__((__abi_tag__("a"))) {} inline namespace [[gnu::abi_tag]] v2 {}`: "v1 v2",
		`namespace std __attribute__((visibility("default"))) { struct [[gnu::abi_tag("a")]] S {}; }`:      "",
	} {
		if got := strings.Join(slices.Sorted(slices.Values(renamedNames(listing(text)))), " "); got != want {
			t.Errorf("found %q in %s, want %q", got, text, want)
		}
	}
}
