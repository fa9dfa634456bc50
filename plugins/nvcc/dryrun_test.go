package nvcc

import (
	"slices"
	"testing"
)

func TestADryRunIsReadOnlyIfEveryLineIsPlain(t *testing.T) {
	const start = "nvcc warning : twice\n#$ CICC_PATH=/a b\n#$ gcc -D \"X=\\\"a b\\\"\" -E\n"
	run, err := readDryRun(start + "#$ -- Filter Dependencies -- > k.d\n#$ \"$CICC_PATH/cicc\" -o \"k.ptx\"\n")
	want := [][]string{{"gcc", "-D", `X="a b"`, "-E"}, nil, {"/a b/cicc", "-o", "k.ptx"}}
	if err != nil || run.warnings != "nvcc warning : twice\n" || !slices.EqualFunc(run.commands, want, slices.Equal) {
		t.Errorf("got %q, %v", run, err)
	}
	for _, line := range []string{"#$ ptxas k.ptx > log", "#$ ptxas $ORIGIN", "#$ ptxas \"a\nb\"", "#$ LATE=1", "nvcc warning : late", "#$ a && b"} {
		if _, err := readDryRun(start + line + "\n"); err == nil {
			t.Errorf("%q was taken for plain", line)
		}
	}
}
