//go:build linux

package nvcc_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/toolchain"
)

// images lists what nvcc says that it would put in a fat binary.
func images(t *testing.T, command driver.Command) string {
	t.Helper()
	output, err := toolchain.Probe(t.Context(), command.Dir, command.Env, append(slices.Clone(command.Args), "--dryrun")...)
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	var names []string
	for _, match := range regexp.MustCompile(`--image3=kind=(\w+),sm=(\w+)`).FindAllStringSubmatch(string(output), -1) {
		names = append(names, match[1]+match[2])
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " ")
}

func TestNarrowingHoldsForEverySpelling(t *testing.T) {
	b := newFixture(t, testtool.Need(t, "nvcc"))
	write(t, filepath.Join(b.dir, "outer"), "-DA=\"b c\" --options-file inner\r\n")
	write(t, filepath.Join(b.dir, "inner"), "-gencode\narch=compute_90,code=sm_90")
	const ampere = " -gencode arch=compute_80,code=sm_80 -gencode=arch=compute_86,code=sm_86"
	const hopper = " --generate-code arch=compute_90,code=[sm_90,compute_90]"
	for _, c := range []struct {
		flags, variable string
		gpus            []int
		want            string
	}{
		{"-c" + ampere + hopper, "", []int{89}, "elf86"},
		{"-c" + ampere + hopper, "", []int{80, 120}, "elf80 ptx90"},
		{"-c" + ampere + hopper, "", []int{75, 90}, "elf90"},
		{"-c" + ampere, "", []int{75}, "elf80 elf86"},
		{`-fatbin -gencode code="sm_80,sm_86",arch=compute_75`, "", []int{80}, "elf80"},
		{"-c --gpu-architecture compute_75 --gpu-code=sm_75,sm_80 -code compute_75", "", []int{90}, "ptx75"},
		{"-c -arch=sm_75" + ampere, "", []int{90}, "ptx75"},
		{"-c -arch=sm_90a", "", []int{100}, "ptx90"},
		{"-c -arch=all", "", []int{86, 103}, "elf103 elf86"},
		{"-c -arch=all-major", "", []int{75, 89, 130}, "elf75 elf80 ptx120"},
		{"-c -gencode arch=compute_100f,code=sm_100 -gencode arch=compute_100a,code=sm_100a", "", []int{103}, "elf100f"},
		{"-c -optf outer" + ampere, "", []int{90}, "elf90"},
		{"-c" + ampere, "NVCC_APPEND_FLAGS=-optf outer", []int{80}, "elf80"},
		{"-c" + ampere, "NVCC_PREPEND_FLAGS=-DX" + hopper, []int{90}, "elf90"},
		// A device link with fewer targets may need the older binary.
		{"-dc" + ampere + hopper, "", []int{86}, "elf80 elf86"},
		{"-dc" + ampere + hopper, "", []int{120}, "elf80 elf86 elf90 ptx90"},
		{"-dc -gencode arch=compute_80,code=lto_80 -gencode arch=compute_90,code=lto_90", "", []int{90}, "nvvm90"},
		{"-dc -dlto -arch=sm_80", "", []int{86}, "nvvm80 ptx80"},
		{"-dlink a.o" + ampere + hopper, "", []int{86}, "elf86"},
	} {
		command := b.request(c.flags).Command
		if !strings.Contains(c.flags, "-dlink") {
			command.Args = append(command.Args, "k.cu")
		}
		if c.variable != "" {
			command.Env = toolchain.Setenv(command.Env, c.variable)
		}
		narrowed, err := newDriver().Narrow(t.Context(), driver.NarrowRequest{Tool: b.tool, Command: command, GPUs: c.gpus})
		must(t, err)
		if narrowed.Args != nil {
			command.Args, command.Env = narrowed.Args, toolchain.Setenv(command.Env, narrowed.Env...)
		}
		if got := images(t, command); got != c.want {
			t.Errorf("%s %s for %v makes %s, want %s", c.variable, c.flags, c.gpus, got, c.want)
		}
		if strings.Contains(c.flags+c.variable, "outer") && (!slices.Contains(command.Args, "-DA=b c") || !slices.Equal(narrowed.Inputs, []string{"outer", "inner"})) {
			t.Errorf("an options file's other words or inputs are lost: %+v", narrowed)
		}
	}
}
