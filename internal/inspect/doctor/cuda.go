package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/shell"
	"github.com/saggar-build/saggar/internal/engine/registry"
	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/cuda"
)

// toolkit returns the CUDA compiler that builds will use, or nil.
func (e *checker) toolkit(torch *torchFacts, found []*registry.Tool) *registry.Tool {
	if torch == nil || torch.CUDA == "" {
		if len(found) == 0 {
			e.ok("toolkit", "no CUDA toolkit")
			return nil
		}
		return found[0]
	}
	major := func(version string) string { return strings.Split(version, ".")[0] }
	remedy := fmt.Sprintf("install CUDA %s, and set CUDA_HOME to it", torch.CUDA)
	if i := slices.IndexFunc(found, func(t *registry.Tool) bool { return major(t.Version) == major(torch.CUDA) }); i >= 0 {
		remedy = "set CUDA_HOME=" + string(cuda.ToolkitOf(found[i].Path))
	} else if wheels := cuda.InSitePackages(filepath.Dir(torch.Path), major(torch.CUDA)); exists(wheels.Program("nvcc")) {
		remedy = "set CUDA_HOME=" + string(wheels)
	} else if exists(string(wheels)) {
		remedy = fmt.Sprintf("pip install 'cuda-toolkit[nvcc,cccl]==%s.*', and set CUDA_HOME=%s", torch.CUDA, wheels)
	}
	home := cuda.Toolkit(torch.CUDAHome)
	i := slices.IndexFunc(found, func(t *registry.Tool) bool {
		return toolchain.SameFile(t.Path, home.Program(filepath.Base(t.Path)))
	})
	switch {
	case torch.CUDAHome == "":
		e.add("toolkit", Warning, "torch finds no CUDA toolkit, so it builds only C++ extensions", remedy)
	case i < 0:
		e.add("toolkit", Problem, fmt.Sprintf("torch looks for nvcc in %s, where there is none that works", torch.CUDAHome), remedy)
	case major(found[i].Version) != major(torch.CUDA):
		e.add("toolkit", Problem, fmt.Sprintf("torch was built with CUDA %s, and refuses the %s in %s", torch.CUDA, found[i].Version, torch.CUDAHome), remedy)
	default:
		e.ok("toolkit", "torch uses %s", torch.CUDAHome)
		e.libraryHeaders(home)
		e.runtimeLibrary(home)
		return found[i]
	}
	return nil
}

// libraryHeaders looks for what torch's own CUDA headers include.
func (e *checker) libraryHeaders(home cuda.Toolkit) {
	lacking := slices.DeleteFunc([]string{"cublas_v2.h", "cusparse.h", "cusolverDn.h"}, func(header string) bool {
		return len(home.IncludeDirs(header)) > 0
	})
	if len(lacking) > 0 {
		e.add("toolkit", Warning, fmt.Sprintf("%s lacks %s, which ATen/cuda includes", home, strings.Join(lacking, ", ")),
			"install the development files of cuBLAS, cuSPARSE and cuSOLVER, or add their folder to CPATH")
	}
}

// runtimeLibrary looks for the name that torch links by, which NVIDIA's wheels lack.
func (e *checker) runtimeLibrary(home cuda.Toolkit) {
	plain := home.WheelLibrary("libcudart.so")
	versioned, _ := filepath.Glob(plain + ".*")
	if !exists(plain) && len(versioned) > 0 {
		e.add("toolkit", Warning, "a CUDAExtension will not link, since there is no "+plain, shell.QuotePOSIX("ln", "-s", filepath.Base(versioned[0]), plain))
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// architectures returns those that torch will ask for by number.
func (e *checker) architectures(torch *torchFacts) (names []string) {
	if torch == nil || torch.CUDA == "" {
		return nil
	}
	const variable = "TORCH_CUDA_ARCH_LIST"
	wanted := strings.FieldsFunc(toolchain.Getenv(e.Env, variable), func(r rune) bool { return r == ';' || r == ' ' })
	gpus := slices.Compact(slices.Sorted(slices.Values(torch.GPUs)))
	if len(wanted) == 0 && len(gpus) == 0 {
		e.add("architectures", Warning, "there is no GPU, so torch cannot tell what to compile CUDA for", "set "+variable+", as in "+variable+"='8.0;9.0+PTX'")
		return nil
	}
	e.ok("architectures", "%s: %s; GPUs: %s", variable, cmp.Or(strings.Join(wanted, " "), "unset"), cmp.Or(strings.Join(gpus, " "), "none"))
	for _, gpu := range gpus {
		if len(wanted) > 0 && !slices.ContainsFunc(wanted, func(entry string) bool { return runsOn(entry, gpu) }) {
			e.add("architectures", Problem, fmt.Sprintf("no kernel will run on this machine's %s GPU", gpu), fmt.Sprintf("add %s to %s", gpu, variable))
		}
	}
	if len(wanted) == 0 {
		wanted = gpus
	}
	for _, entry := range wanted {
		if major, minor, ok := capability(entry); ok {
			names = append(names, fmt.Sprintf("sm_%d%d", major, minor))
		}
	}
	return names
}

func capability(entry string) (major, minor int, ok bool) {
	_, err := fmt.Sscanf(entry, "%d.%d", &major, &minor)
	return major, minor, err == nil
}

// runsOn reports whether code for an entry of TORCH_CUDA_ARCH_LIST may run on a GPU.
// An entry that is a name, such as Hopper, is assumed to.
func runsOn(entry, gpu string) bool {
	major, minor, ok := capability(entry)
	gpuMajor, gpuMinor, _ := capability(gpu)
	return !ok || major == gpuMajor && minor <= gpuMinor || major < gpuMajor && strings.HasSuffix(entry, "+PTX")
}

// tryToolkit asks the driver what would stop a compile.
func (e *checker) tryToolkit(ctx context.Context, nvcc *registry.Tool, architectures []string) {
	d, _ := nvcc.Open()
	checker, ok := d.(driver.Checker)
	if !ok {
		return
	}
	spelling, err := d.Spell(ctx, driver.SpellRequest{
		Tool: nvcc.Tool, Kind: driver.Compile, Language: driver.CUDA, Dir: e.Dir, Inputs: []string{"kernel.cu"}, Output: "kernel.o",
		Architectures: architectures, HostCompiler: toolchain.Getenv(e.Env, "CC"),
	})
	if err != nil {
		return
	}
	problems, _ := checker.Check(ctx, driver.AnalyzeRequest{Tool: nvcc.Tool, Command: driver.Command{Args: spelling.Commands[0], Dir: e.Dir, Env: e.Env}})
	for _, problem := range problems {
		e.add("toolkit", Problem, problem.Cause, problem.Remedy)
	}
}
