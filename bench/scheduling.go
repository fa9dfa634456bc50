package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

// heavyKernels spends its time on device code, which nvcc compiles once for each
// architecture.
const heavyKernels = `template <int N> __global__ void smooth(float *x) {
    float sum = x[threadIdx.x];
#pragma unroll
    for (int i = 0; i < 24; i++) sum = sinf(sum * (N + i)) + x[i * N] / (sum + i);
    x[threadIdx.x] = sum;
}
template <int N> void launch(float *x) {
    smooth<N><<<1, 32>>>(x);
    if constexpr (N > 1) launch<N - 1>(x);
}
void run(float *x) { launch<5>(x); }
`

func fourArchitectures(b *bench) error {
	nvcc, ok := testtool.Find("nvcc")
	if !ok {
		return errors.New("nvcc is not installed")
	}
	command := nvcc + " -std=c++17"
	for _, arch := range []int{75, 80, 86, 90} {
		command += fmt.Sprintf(" -gencode arch=compute_%d,code=sm_%[1]d", arch)
	}
	manifest := "builddir = out\nrule nvcc\n  command = " + command + " -c $in -o $out\nbuild out/k.o: nvcc k.cu\n"
	if err := errors.Join(b.write("build.ninja", manifest), b.write("k.cu", heavyKernels)); err != nil {
		return err
	}
	empty := func() error { return errors.Join(b.wipe(), b.remove("home")) }
	results, err := medians(5, b.after(empty, "[1/1]", b.ninja), b.after(empty, "[1/1]", b.saggar))
	if err == nil {
		speedupRow("one .cu file, four architectures", results[1], "ninja", results[0])
	}
	return err
}

// longestLast has six steps of half a second and one of three, for two jobs.
func longestLast(b *bench) error {
	const rule, long = "builddir = out\nrule run\n  command = sleep $seconds && : > $out\n", "build out/long: run\n  seconds = 3\n"
	var short strings.Builder
	for i := range 6 {
		fmt.Fprintf(&short, "build out/%d: run\n  seconds = 0.5\n", i)
	}
	if err := errors.Join(b.write("build.ninja", rule+short.String()+long), b.write("best.ninja", rule+long+short.String())); err != nil {
		return err
	}
	if _, err := b.after(b.wipe, "[7/7]", b.saggar, "-j2")(); err != nil {
		return err
	}
	results, err := medians(1, b.after(b.wipe, "[7/7]", b.saggar, "-j2"), b.after(b.wipe, "[7/7]", b.ninja, "-j2"),
		b.after(b.wipe, "[7/7]", b.ninja, "-j2", "-f", "best.ninja"))
	if err == nil {
		const work = "a graph whose longest step is listed last, second build"
		timeRow(work, results[0], "ninja", results[1])
		timeRow(work, results[0], "ninja in the best order", results[2])
	}
	return err
}
