package winargs_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/toolchain/winargs"
)

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		``:                                 nil,
		"  cl \t/c  a.c ":                  {"cl", "/c", "a.c"},
		`"C:\Program Files\cl.exe" /c`:     {`C:\Program Files\cl.exe`, "/c"},
		`"C:\tools\"cl.exe x`:              {`C:\tools\cl.exe`, "x"},
		`cl /I"my dir" /Fo"out dir\\" ""`:  {"cl", "/Imy dir", `/Foout dir\`, ""},
		`cl \\host\share\a.c`:              {"cl", `\\host\share\a.c`},
		`cl /DV=\"1\" /DP=\\\"x`:           {"cl", `/DV="1"`, `/DP=\"x`},
		`cl "/DV=""one two""" next`:        {"cl", `/DV="one two"`, "next"},
		`cl "never closed \" and so on  `:  {"cl", `never closed " and so on  `},
		"cl caf\xe9.c 'not quoted' a^b %X": {"cl", "caf\xe9.c", "'not", "quoted'", "a^b", "%X"},
	} {
		if got := winargs.Split(line); !slices.Equal(got, want) {
			t.Errorf("Split(%#q) = %#q, want %#q", line, got, want)
		}
	}
}

func argument(alphabet string) *rapid.Generator[string] {
	return rapid.StringOfN(rapid.SampledFrom([]rune(alphabet)), 0, 8, -1)
}

func TestSplitUndoesJoin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		args := append([]string{argument("a\\ \té").Draw(t, "program")},
			rapid.SliceOfN(argument("a\\\" \t\né"), 0, 5).Draw(t, "args")...)
		if got := winargs.Split(winargs.Join(args)); !slices.Equal(got, args) {
			t.Fatalf("%#q splits into %#q", winargs.Join(args), got)
		}
	})
}

func TestFieldsUndoesQuote(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SliceOfN(argument("a\\\" \t\r\né"), 0, 5).Draw(t, "args")
		var text strings.Builder
		for _, arg := range args {
			text.WriteString(winargs.Quote(arg) + rapid.SampledFrom([]string{" ", "\n", "\r\n"}).Draw(t, "separator"))
		}
		if got := winargs.Fields(text.String()); !slices.Equal(got, args) {
			t.Fatalf("%#q splits into %#q", text.String(), got)
		}
	})
}
