package cython

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestOptionsAreReadInAnyOrderAndSpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spell := func(short, long, value string) []string {
			return rapid.SampledFrom([][]string{{short, value}, {short + value}, {long, value}, {long + "=" + value}}).Draw(t, long)
		}
		groups := rapid.Permutation([][]string{
			spell("-o", "--output-file", "out/m.c"), spell("-I", "--include-dir", "a=b"), spell("-X", "--directive", "binding=True"),
			{rapid.SampledFrom(switches()).Draw(t, "switch")}, {"-M"}, {"m.pyx"},
		}).Draw(t, "order")
		program := rapid.SampledFrom([][]string{{"cython3"}, {"/env/python3.12", "-m", "cython"}, {"python", "-mCython"}}).Draw(t, "program")
		got, opaque := parse(slices.Concat(program, slices.Concat(groups...)))
		if opaque != "" || got.source != "m.pyx" || got.output != "out/m.c" || !got.depfile ||
			!slices.Equal(got.includeDirs, []string{"a=b"}) || !slices.Equal(got.values, []string{"binding=True"}) {
			t.Fatalf("got %+v, %q", got, opaque)
		}
	})
}

func TestOutputs(t *testing.T) {
	for command, want := range map[string]string{
		"cython a/m.pyx": "a/m.c", "cython --cplus m.py": "m.cpp", "cython generate-shared s.c": "s.c", "cython --generate-shared=s.c": "s.c",
		"cython -t m.pyx": "", "cython --gdb m.pyx": "", "cython -3t m.pyx": "", "cython --out x.c m.pyx": "", "cython a.pyx b.pyx": "",
		"cython": "", "cython m.pyx -w d": "", "python -m pip": "",
	} {
		if got, opaque := parse(strings.Fields(command)); (opaque != "") != (want == "") || opaque == "" && got.output != want {
			t.Errorf("%s: got %q, %q", command, got.output, opaque)
		}
	}
}
