package include

import (
	"slices"
	"testing"
)

func TestConditions(t *testing.T) {
	const source = "#ifndef GUARD\r\n#if A /* why\n*/ && \\\n B\nfive\n#elif C\n#ifdef D\n#endif\nnine\n#else\neleven\n#endif\nthirteen\n#endif\nfifteen\n"
	for line, want := range map[int][]string{1: nil, 5: {"A   &&  B", "GUARD"}, 9: {"C || A   &&  B", "GUARD"}, 11: {"C || A   &&  B", "GUARD"}, 13: {"GUARD"}, 15: nil} {
		if got := Conditions([]byte(source), line); !slices.Equal(got, want) {
			t.Errorf("line %d is under %q, want %q", line, got, want)
		}
	}
}
