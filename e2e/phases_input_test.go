package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// cudaSource and cudaHeader have holes, written @name, that edits fill.
const (
	cudaSource = `#include "k.h"
#include <system.h>
@first
__device__ int counter;
namespace { __global__ void hidden(int *p) { *p = twice(*p); @hidden } }
template <class T> __global__ void generic(T *p) {
  p[threadIdx.x] += SYSTEM; @generic
}
int afterGeneric() { return __builtin_LINE(); }
__global__ void kernel(int *p) { @kernel
#ifdef __CUDA_ARCH__
  @device
#if __CUDA_ARCH__ >= 900
  @newest
#endif
#endif
} int afterKernel() { return __builtin_LINE(); }
@between
int launch(int *p) {
  hidden<<<1, 1>>>(p); generic<<<1, 1>>>(p); kernel<<<1, 1>>>(p); @host
#ifndef __CUDA_ARCH__
  @hostOnly
#endif
  return both(__LINE__);
}
`
	cudaHeader = `#pragma once
inline __device__ int twice(int n) { @twice return 2 * n; }
inline __host__ __device__ int both(int n) { @both return n; }
`
)

// In a filling, # is a random digit unless it starts a line.
var (
	statements = []string{"", "p[#] = #;", "p[#] = #;", "p[#] += 1; p[#] *= #;", "if (*p) {\n p[#] = __LINE__; }", "/* # */", "int unused#;", `p[#] = "??= #"[*p];`, "p[#] = __FILE__[*p];"}
	onDevice   = append(slices.Clip(statements), "counter += #;", "*p = both(#);", "__shared__ int s[1#]; s[*p] = 1; __syncthreads(); *p = s[0];")
	onHost     = append(slices.Clip(statements), "generic<<<1, #>>>((float *)p);", "*p = *p < #u;")
	fillings   = map[string][]string{
		"hidden": onDevice, "generic": onDevice, "kernel": onDevice, "device": onDevice, "newest": onDevice,
		"host": onHost, "hostOnly": statements, "twice": {"", "n += #;", "n -= #;\n"}, "both": {"", "n += #;"},
		// The first external symbol goes into the module's id.
		"first": {"", "int first#;", "int first# = 1;", "\n#ifndef __CUDA_ARCH__\nint onlyHost#() { return 0; }\n#endif", "\n#ifdef __CUDA_ARCH__\n#include \"device.h\"\n#endif"},
		"between": {
			"", "\n\n", "__global__ void more#() {}", "__constant__ int table[1#] = {#};", "__managed__ int managed = #;", "\n#warning noted",
			"const char *raw = R\"(\n#if 0\n #\n#endif\n)\";", "template <class T> const char *text() { return R\"x(\n#if 0\n #\n#endif\n)x\"; } auto used = text<int>();",
		},
	}
	// mistakes are for each phase that can fail.
	mistakes = [][2]string{
		{"between", "\n#include \"missing.h\""}, {"newest", "\n#error newest\n"}, {"kernel", "missing();"}, {"device", "missing();"}, {"hostOnly", "missing();"},
		{"device", `asm volatile("missing;");`}, {"host", `extern void no() __attribute__((error("no"))); no();`},
	}
	holePattern  = regexp.MustCompile(`@\w+`)
	digitPattern = regexp.MustCompile(`[^\n]#`)
)

// cudaInput is a command and a source, and the edits to that, all from one seed.
type cudaInput struct {
	*rand.Rand
	flags string
	holes map[string]string
	// earlier are the states that have been built, but for those with mistakes.
	earlier []map[string]string
}

func newCUDAInput(seed uint64) *cudaInput {
	in := &cudaInput{Rand: rand.New(rand.NewPCG(seed, 16)), holes: map[string]string{}}
	in.flags = strings.Join([]string{
		oneOf(in.Rand, "-c", "-c", "-dc", "-c -rdc=true"),
		oneOf(in.Rand, "-arch=sm_90", "-arch=compute_90", "-gencode arch=compute_80,code=compute_80", "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90",
			"-gencode arch=compute_90a,code=sm_90a -gencode arch=compute_80,code=compute_80", "-arch=compute_80 -code=sm_80,sm_86"),
		oneOf(in.Rand, "", "", "", "", "-lineinfo", "-lineinfo", "-g", "-G"),
		oneOf(in.Rand, "-MD -MF k.d", "-MMD -MF k.d", "-MMD -MP -MT target -MF k.d", "-MD", ""),
		oneOf(in.Rand, "", "-O2 -Xcompiler -fPIC", "-O3 -Xcompiler -Wall,-Wextra --expt-relaxed-constexpr", "-Xcompiler -fstack-usage", "-Xptxas -v --use_fast_math"),
		oneOf(in.Rand, "", "-std=c++17", "-std=c++17 -std=c++20", "--extended-lambda '-DTEXT=\"a b\"'", "-Xfatbin -compress-all", "--threads 1", "-ccbin g++"),
	}, " ")
	for range 3 {
		in.fill()
	}
	return in
}

func (in *cudaInput) fill() string {
	hole := oneOf(in.Rand, slices.Sorted(maps.Keys(fillings))...)
	in.holes[hole] = digitPattern.ReplaceAllStringFunc(oneOf(in.Rand, fillings[hole]...), func(match string) string { return fmt.Sprint(match[:1], 1+in.IntN(9)) })
	return fmt.Sprintf("%s is %q", hole, in.holes[hole])
}

// edit makes one, and describes it. A mistake lasts until the next.
func (in *cudaInput) edit(failed bool) string {
	if !failed {
		in.earlier = append(in.earlier, in.holes)
	}
	in.holes = map[string]string{}
	if len(in.earlier) > 0 {
		in.holes = maps.Clone(in.earlier[len(in.earlier)-1])
	}
	switch choice := in.IntN(8); {
	case choice == 0:
		mistake := oneOf(in.Rand, mistakes...)
		in.holes[mistake[0]] = mistake[1]
		return fmt.Sprintf("%s is %q", mistake[0], mistake[1])
	case choice == 1 && len(in.earlier) > 1:
		// The host's phases then come from one build, and the devices' from another.
		in.holes["device"], in.holes["hostOnly"] = in.earlier[0]["device"], in.earlier[1]["hostOnly"]
		return "two earlier edits are mixed"
	}
	return in.fill()
}

func (in *cudaInput) files() map[string]string {
	fill := func(text string) string {
		return holePattern.ReplaceAllStringFunc(text, func(hole string) string { return in.holes[hole[1:]] })
	}
	return map[string]string{"k.cu": fill(cudaSource), "k.h": fill(cudaHeader), "device.h": "", "system/system.h": "#define SYSTEM 1\n"}
}
