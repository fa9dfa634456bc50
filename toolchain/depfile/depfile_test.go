package depfile_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/toolchain/depfile"
)

// Targets and inputs are separated by commas.
var samples = []struct {
	name, text, targets, inputs string
	err                         error
}{
	{name: "empty"},
	{name: "blank lines", text: "\n \r\n"},
	{name: "gcc", text: "a.o: a.c \\\n /usr/include/x.h a.c\n", targets: "a.o", inputs: "a.c,/usr/include/x.h"},
	{name: "nvcc", text: "k.o : k.cu \\\n    /cuda/bin/../k.h\n", targets: "k.o", inputs: "k.cu,/cuda/bin/../k.h"},
	{name: "crlf", text: "a.o: a.c \\\r\n b.h\r\n\r\nb.h:\r\n", targets: "a.o", inputs: "a.c,b.h"},
	{name: "no final newline", text: "a.o: a.c", targets: "a.o", inputs: "a.c"},
	{name: "several rules", text: "a.o a.d: a.c\na.o: b.h\n", targets: "a.o,a.d", inputs: "a.c,b.h"},
	{name: "escapes", text: `my\ a.o: c$$d e\#f g\\\ h i\\ j`, targets: "my a.o", inputs: `c$d,e#f,g\ h,i\\,j`},
	{name: "drives", text: `c\:\o\a.o: C:\src\a.c`, targets: `c:\o\a.o`, inputs: `C:\src\a.c`},
	{name: "target ends in a backslash", text: "dir\\: a\ndir2\\:\nb: c", targets: `dir\,dir2\,b`, inputs: "a,c"},
	{name: "latin-1", text: "a.o: caf\xe9.h", targets: "a.o", inputs: "caf\xe9.h"},
	{name: "no colon", text: "a.o a.c\n", err: depfile.ErrNoColon},
	{name: "input with inputs", text: "a.o: a.h\na.h: b.h\n", err: depfile.ErrInputHasInputs},
}

func TestParse(t *testing.T) {
	for _, sample := range samples {
		file, err := depfile.Parse([]byte(sample.text))
		targets, inputs := strings.Join(file.Targets, ","), strings.Join(file.Inputs, ",")
		if !errors.Is(err, sample.err) || targets != sample.targets || inputs != sample.inputs {
			t.Errorf("%s: got %q: %q, error %v", sample.name, targets, inputs, err)
		}
	}
}

func TestParseUndoesACompilersEscapes(t *testing.T) {
	escape := strings.NewReplacer(" ", `\ `, "#", `\#`, "$", "$$")
	rapid.Check(t, func(t *rapid.T) {
		path := rapid.StringMatching(`([a-c./ #$é(+]|\\[a-c]){1,8}`)
		inputs := rapid.SliceOfDistinct(path, rapid.ID).Draw(t, "inputs")
		text := "out.o:"
		for _, input := range inputs {
			text += rapid.SampledFrom([]string{" ", " \\\n ", " \\\r\n\t"}).Draw(t, "gap") + escape.Replace(input)
		}
		file, err := depfile.Parse([]byte(text))
		if err != nil || !slices.Equal(file.Inputs, inputs) {
			t.Fatalf("%q gave %q, error %v", text, file.Inputs, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, sample := range samples {
		f.Add([]byte(sample.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, _ := depfile.Parse(data)
		for _, paths := range [][]string{file.Targets, file.Inputs} {
			for i, path := range paths {
				if path == "" || strings.ContainsAny(path, "\x00\r\n") || slices.Contains(paths[:i], path) {
					t.Errorf("%q is empty, broken or repeated in %q", path, paths)
				}
			}
		}
	})
}

func TestShowIncludes(t *testing.T) {
	for _, prefix := range []string{"", "Remarque : inclusion du fichier : "} {
		note := prefix
		if note == "" {
			note = depfile.EnglishPrefix
		}
		output := "a.cpp\r\n" + note + "C:\\my dir\\a.h\r\n" + note + "  b.h\nwarning\r\n" + note + "b.h"
		includes, rest := depfile.ShowIncludes([]byte(output), prefix)
		if !slices.Equal(includes, []string{`C:\my dir\a.h`, "b.h"}) || string(rest) != "a.cpp\r\nwarning\r\n" {
			t.Errorf("prefix %q: got %q and %q", prefix, includes, rest)
		}
	}
}

func TestWhatIsFormattedReadsBack(t *testing.T) {
	inputs := []string{"a b.h", "#.h", "$x.h", "é.h"}
	file, err := depfile.Parse(depfile.Format("my object.o", inputs))
	if err != nil || !slices.Equal(file.Targets, []string{"my object.o"}) || !slices.Equal(file.Inputs, inputs) {
		t.Errorf("got %q, %v", file, err)
	}
}
