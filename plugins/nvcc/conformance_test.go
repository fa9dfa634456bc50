//go:build linux

package nvcc_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/driver/drivertest"
	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/plugins/gcc"
	"github.com/saggar-build/saggar/plugins/nvcc"
)

func newDriver() *nvcc.Driver { return nvcc.New(gcc.New()) }

func TestMain(m *testing.M) { drivertest.Main(m, newDriver()) }

type files = drivertest.Files

func with(base, more files) files {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}

// commands makes command lines from text, in which · is a space within a word.
type commands struct{ nvcc string }

func (c commands) of(text string) []string {
	args := []string{c.nvcc}
	for word := range strings.FieldsSeq(text) {
		args = append(args, strings.ReplaceAll(word, "·", " "))
	}
	return args
}

// Each run of nvcc on CUDA source takes seconds, so the few samples that have
// one carry all that they can.
func TestCompiles(t *testing.T) {
	t.Parallel()
	c := commands{testtool.Need(t, "nvcc")}
	drivertest.Run(t, drivertest.Suite{Driver: newDriver(), Samples: []drivertest.Sample{
		{
			// It defines no external symbol, so nvcc's names for it are random,
			// and hash its path. One pass alone reads each of two headers.
			Name: "as torch writes it", Kind: driver.Compile, Unstable: true, Relocates: true, Splits: true,
			Files: files{
				"src/k.cu": `#include <assert.h>
#if __CUDA_ARCH__ == 800
#include <ampere.h>
#elif !defined(__CUDA_ARCH__)
#include "host.h"
#endif
namespace { __global__ void k(int* p) { assert(p); *p = 1; } int x = (k<<<1, 1>>>(nullptr), 1); }
`,
				"system/ampere.h": "#define AMPERE\n", "src/host.h": "#define HOST\n", "my include/": "", "unused.h": "",
			},
			Args: c.of(`-MMD -MF k.cuda.o.d -I{dir}/my·include -isystem {dir}/system -DPYBIND11_COMPILER_TYPE="_gcc" ` +
				`--expt-relaxed-constexpr -gencode=arch=compute_80,code=sm_80 -gencode arch=compute_90,code=compute_90 ` +
				`--compiler-options '-fPIC' -std=c++17 -g --threads 2 -rdc=true -c {dir}/src/k.cu -o k.cuda.o`),
			Shadows: files{"my include/ampere.h": "#error shadowed\n"},
		},
		{
			Name: "PTX, from variables", Kind: driver.Compile, Preprocessed: "*p = 42",
			Files: files{"k.cu": "__global__ void k(int* p) { *p = VALUE; }\n", "inc/value.h": "#define VALUE 42\n", "out/": ""},
			Env:   []string{"NVCC_APPEND_FLAGS=-include value.h", "INCLUDES=-Iinc", "PTXAS_FLAGS=-O2"},
			Args:  c.of("-ptx k.cu -odir out -lineinfo"),
		},
		{
			Name: "fatbin from PTX", Kind: driver.Compile, Relocates: true,
			Files: files{"k.ptx": ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n"},
			Args:  c.of("-fatbin k.ptx -arch=sm_80 -Xptxas -O1,--warn-on-spills"),
		},
		{
			Name: "host source, as CMake writes it", Kind: driver.Compile, Relocates: true, Preprocessed: "const char* file",
			Files: files{
				"h.cpp": "#include <h.h>\nint h = H; const char* file = __FILE__;\n", "b/h.h": "#define H 7\n",
				"includes.rsp": "-I\"a\"\r\n--options-file more.rsp\r\n", "more.rsp": "-isystem b\n",
			},
			Args: c.of("-forward-unknown-to-host-compiler --options-file includes.rsp -Xcompiler=-fPIC -Wall -march=native " +
				"-MD -MT h.o -MF h.o.d -x c++ -c {dir}/h.cpp -o h.o"),
			Shadows: files{"a/h.h": "#define H 8\n"},
		},
		{
			Name: "a host side output", Kind: driver.Compile,
			Files: files{"h.c": "int h(void) { return 1; }\n"},
			Args:  c.of("-c h.c -MD -Xcompiler -fstack-usage"),
		},
		{
			Name: "the time, on the device alone", Kind: driver.Compile, Uncacheable: true,
			Files: files{"k.cu": "#ifdef __CUDA_ARCH__\n#define J(a, b) a##b\n__device__ char built[] = J(__TI, ME__);\n#endif\n"},
			Args:  c.of("-ptx k.cu"),
		},
		{
			Name: "a file for ptxas", Kind: driver.Compile, Uncacheable: true,
			Files: files{"k.ptx": ".version 7.0\n.target sm_75\n.address_size 64\n", "ptxas.txt": "-O1"},
			Args:  c.of("-cubin k.ptx -arch=sm_80 -Xptxas --options-file=ptxas.txt"),
		},
	}})
}

func TestAnotherHostCompiler(t *testing.T) {
	t.Parallel()
	c := commands{testtool.Need(t, "nvcc")}
	clang := testtool.Need(t, "clang++-16")
	drivertest.Run(t, drivertest.Suite{Driver: newDriver(), Samples: []drivertest.Sample{{
		Name: "compile", Kind: driver.Compile, Relocates: true,
		Files: files{"h.cpp": "#include \"h.h\"\nint h = H;\n", "h.h": "#define H 1\n"},
		Args:  c.of("-ccbin " + clang + " -g -c {dir}/h.cpp"),
	}, {
		Name: "link", Kind: driver.Link,
		Files: files{"main.c": "int main(void) {}\n"}, Setup: [][]string{{"gcc", "-c", "main.c"}},
		Args: c.of("-ccbin " + clang + " main.o -cudadevrt none"),
	}, {
		Name: "link without the runtime, and so without nvlink", Kind: driver.Link,
		Files: files{"main.c": "int main(void) {}\n"}, Setup: [][]string{{"gcc", "-c", "main.c"}},
		Args: c.of("-ccbin " + clang + " main.o -cudart none"),
	}}})
}

func TestLinks(t *testing.T) {
	t.Parallel()
	c := commands{testtool.Need(t, "nvcc")}
	sources := files{
		"k.cu":     "extern __device__ int twice(int);\n__global__ void k(int* p) { *p = twice(*p); }\n",
		"lib.cu":   "__device__ int twice(int n) { return 2 * n; }\n",
		"main.c":   "#include <stdio.h>\nint host(void);\nint main(void) { printf(\"%d\\n\", host()); }\n",
		"host.c":   "int host(void) { return 5; }\n",
		"lib/":     "",
		"earlier/": "",
	}
	drivertest.Run(t, drivertest.Suite{Driver: newDriver(), Samples: []drivertest.Sample{
		{
			Name: "device link", Kind: driver.DeviceLink, Relocates: true, Files: sources,
			Setup:   [][]string{c.of("-dc k.cu lib.cu"), {"ar", "rcs", "lib/libtwice.a", "lib.o"}},
			Args:    c.of("{dir}/k.o -o dlink.o -dlink -Learlier -Llib -ltwice --compiler-options '-fPIC'"),
			Shadows: files{"earlier/libtwice.so": ""},
		},
		{
			Name: "link", Kind: driver.Link, Files: with(sources, files{"exports.map": "{ global: main; local: *; };\n"}),
			Setup:   [][]string{{"gcc", "-c", "main.c", "host.c"}, {"ar", "rcs", "lib/libhost.a", "host.o"}},
			Args:    c.of("main.o -Learlier -L{dir}/lib -lhost -Xlinker --version-script=exports.map,-rpath,$ORIGIN/lib -o program"),
			Shadows: files{"earlier/libhost.a": "!<arch>\n"},
		},
	}})
}

func TestSpelledCommands(t *testing.T) {
	t.Parallel()
	tool := testtool.Need(t, "nvcc")
	arch := []string{"sm_80"}
	drivertest.Run(t, drivertest.Suite{
		Driver:  newDriver(),
		Samples: []drivertest.Sample{{Name: "version", Args: []string{tool, "--version"}, Opaque: true}},
		Recipes: []drivertest.Recipe{{
			Name: "a program and its shared library",
			Files: files{
				"k.cc":          "#include \"q.h\"\n#include <s.h>\n__global__ void k() {}\nconst char* text() { return TEXT Q S; }\n",
				"quote dir/q.h": "#define Q \" q\"\n", "a,b/s.h": "#define S \" s\"\n",
				"self.cpp": "#include <stdio.h>\nstatic int registered = puts(\"registered\");\n",
				"main.cpp": "#include <stdio.h>\nconst char* text();\nint main() { puts(text()); }\n", "my lib/": "",
			},
			Setup: [][]string{{"g++", "-fPIC", "-c", "self.cpp"}, {"ar", "rcs", "libself.a", "self.o"}},
			Steps: []drivertest.Step{
				{Program: tool, Request: driver.SpellRequest{
					Kind: driver.Compile, Language: driver.CUDA, Inputs: []string{"k.cc"}, Output: "k.o", Mode: driver.Debug,
					Defines: []string{`TEXT="a, \"b\" \\"`}, QuoteDirs: []string{"quote dir"}, SystemDirs: []string{"a,b"},
					PIC: true, Architectures: arch, SeparateDeviceCode: true, HostCompiler: testtool.Need(t, "g++"),
				}},
				{Program: tool, Request: driver.SpellRequest{
					Kind: driver.DeviceLink, Inputs: []string{"k.o"}, Output: "dlink.o", PIC: true, Architectures: arch,
					Libraries: []driver.Library{{Path: "libself.a", WholeArchive: true}},
				}},
				{Program: tool, Request: driver.SpellRequest{
					Kind: driver.Link, Inputs: []string{"k.o", "dlink.o"}, Output: "my lib/libk.so.1", Shared: true,
					Libraries: []driver.Library{{Path: "libself.a", WholeArchive: true}, {Name: "m"}},
				}},
				{Program: tool, Request: driver.SpellRequest{
					Kind: driver.Compile, Language: driver.CXX, Inputs: []string{"main.cpp"}, Output: "main.o", Mode: driver.Optimized,
				}},
				{Program: tool, Request: driver.SpellRequest{
					Kind: driver.Link, Inputs: []string{"main.o"}, Output: "program",
					Libraries: []driver.Library{{Path: "my lib/libk.so.1"}}, RunPaths: []string{"my lib"},
				}},
			},
			Run: []string{"./program"}, Prints: "registered\n" + `a, "b" \ q s`,
		}},
	})
}

func TestFailures(t *testing.T) {
	t.Parallel()
	c := commands{testtool.Need(t, "nvcc")}
	const ptx = ".version 7.0\n.target sm_75\n.address_size 64\n"
	drivertest.Run(t, drivertest.Suite{
		Driver:  newDriver(),
		Samples: []drivertest.Sample{{Name: "kept files", Args: c.of("-c k.cu --keep"), Opaque: true}},
		Failures: []drivertest.Failure{
			{
				Name: "front end", Files: files{"k.cu": "\n__global__ void k() { int unused; missing(); }\n"},
				Args: c.of("-ptx k.cu"), File: "k.cu", Line: 2, Message: `"missing" is undefined`,
			},
			{
				Name: "preprocessor", Files: files{"k.cu": "#include <cusolverNone.h>\n"},
				Args: c.of("-c k.cu"), File: "k.cu", Line: 1, Message: "cusolverNone.h",
			},
			{
				Name: "ptxas", Files: files{"k.ptx": ptx + ".visible .entry k() { bogus; }\n"},
				Args: c.of("-cubin k.ptx -arch=sm_80"), File: "k.ptx", Line: 4, Message: "bogus",
			},
			{
				Name: "nvlink", Files: files{"k.ptx": ptx + ".extern .func lost();\n.visible .entry k() { call lost; ret; }\n"},
				Setup: [][]string{c.of("-cubin -rdc=true k.ptx -arch=sm_80")},
				Args:  c.of("-dlink k.cubin -arch=sm_80"), Message: "Undefined reference to 'lost'",
			},
			{
				Name: "linker", Files: files{"main.c": "int lost(void);\nint main(void) { return lost(); }\n"},
				Setup: [][]string{{"gcc", "-c", "main.c"}}, Args: c.of("main.o -nodlink"), Message: "lost",
			},
			{
				Name: "architecture", Files: files{"k.cu": ""}, Foreseen: true,
				Args: c.of("-c k.cu -gencode arch=compute_20,code=sm_20"), Message: "Unsupported gpu architecture",
			},
		},
	})
}
