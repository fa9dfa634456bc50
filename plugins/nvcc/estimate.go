package nvcc

import (
	"context"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// Estimate implements driver.Estimator. nvcc's threads each take one architecture
// through its phases, so each needs as much memory as a whole compile.
func (d *Driver) Estimate(_ context.Context, req driver.AnalyzeRequest) (driver.Estimate, error) {
	line, err := parse(req.Command)
	if err != nil {
		return driver.Estimate{}, err
	}
	w := &work{commandLine: line}
	if err := w.choosePhase(); err != nil {
		return driver.Estimate{}, err
	}
	estimate := driver.Estimate{Memory: 1 << 30}
	if w.kind != driver.Compile {
		return estimate, nil
	}
	if w.includesTorch() {
		estimate.Memory = 4 << 30
	}
	switch targets := w.countTargets(); {
	case w.has("t"):
		threads, _ := strconv.Atoi(w.last("t"))
		if threads == 0 {
			threads = runtime.NumCPU()
		}
		estimate.Threads = min(threads, targets)
	// With the others, the user has chosen how nvcc uses processors.
	case targets > 1 && !w.has("jobserver", "split-compile", "split-compile-extended") &&
		req.Tool.AtLeast(11, 2):
		estimate.MostThreads, estimate.ThreadOption = targets, "--threads="
	}
	return estimate, nil
}

func (l *commandLine) includesTorch() bool {
	return slices.ContainsFunc(slices.Concat(l.values("I"), l.values("isystem")), toolchain.IsTorchInclude)
}

// countTargets returns how many architectures nvcc can work on side by side.
func (l *commandLine) countTargets() int {
	// A toolkit has at least this many for -arch=all and -arch=all-major.
	const all = 4
	var targets []string
	for _, arch := range l.architectures() {
		if strings.HasPrefix(arch, "all") {
			return all
		}
		_, number, _ := strings.Cut(arch, "_")
		targets = append(targets, number)
	}
	return max(len(sortedSet(targets)), 1)
}
