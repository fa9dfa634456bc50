// Package cudasetup works out what an installed torch needs to build CUDA extensions:
// a toolkit, the headers and libraries that are not where torch looks, and
// architectures for a machine without a GPU. It changes no file.
package cudasetup

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/cuda"
)

// Torch is what a torch with CUDA says of itself.
type Torch struct {
	// CUDA is the version that it was built with, as "13.2".
	CUDA string `json:"cuda"`
	// Path is its package's folder, and Prefix its Python environment's.
	Path   string `json:"path"`
	Prefix string `json:"prefix"`
	// SearchPath is Python's. nvcc's wheels may be in another of its folders than torch.
	SearchPath []string `json:"search_path"`
	// CUDAHome is the toolkit that it has found, or "".
	CUDAHome string `json:"cuda_home"`
	// Architectures are those that it was built for, as "sm_80".
	Architectures []string `json:"architectures"`
}

// Wheels returns where pip installs the toolkit for this torch, from CUDA 13 on.
func (t Torch) Wheels() cuda.Toolkit {
	return cuda.InSitePackages(filepath.Dir(t.Path), cuda.Major(t.CUDA))
}

// Private returns where a toolkit goes that only this environment's builds use.
func (t Torch) Private() cuda.Toolkit {
	return cuda.Toolkit(filepath.Join(t.Prefix, "opt", "cuda-"+t.CUDA))
}

// Accepts reports whether torch builds with a version of nvcc.
func (t Torch) Accepts(version string) bool { return cuda.Major(version) == cuda.Major(t.CUDA) }

// Setup is how torch is to build.
type Setup struct {
	// Toolkit is for CUDA_HOME, or is empty. Version is empty if its nvcc does not answer.
	Toolkit cuda.Toolkit `json:"toolkit"`
	Version string       `json:"version"`
	// Notice is set if that is not the toolkit that torch has found.
	Notice string `json:"notice"`
	// IncludeDirs are to be searched after all that a build names.
	IncludeDirs []string `json:"include_dirs"`
	// Libraries holds the file for a name such as "cudart", if a link does not find one.
	Libraries map[string]string `json:"libraries"`
	// Architectures are for a machine without a GPU, spelled as in TORCH_CUDA_ARCH_LIST.
	Architectures []string `json:"architectures"`
}

// Finder lists the tools on this machine.
type Finder interface {
	Candidates(ctx context.Context, env []string) ([]driver.Candidate, error)
}

// For returns the set-up for a torch in an environment. The toolkit that a variable
// names stays, and so does one that torch has found and will not refuse.
func For(ctx context.Context, torch Torch, finder Finder, env []string) Setup {
	var s Setup
	if torch.CUDAHome != "" {
		s.Toolkit = cuda.Toolkit(torch.CUDAHome)
		s.Version = absolute(s.Toolkit).Version(ctx, env)
	}
	_, hasCompiler := absolute(s.Toolkit).Compiler()
	usable := s.Toolkit != "" && hasCompiler && (s.Version == "" || torch.Accepts(s.Version))
	if !usable && NamedBy(env) == "" {
		if toolkit, version := Find(ctx, torch, finder, env); toolkit != "" {
			s.Notice = fmt.Sprintf("using CUDA %s in %s, since CUDA_HOME is not set", version, toolkit)
			if s.Version != "" {
				s.Notice += fmt.Sprintf(" and this torch does not suit the %s in %s", s.Version, s.Toolkit)
			}
			s.Toolkit, s.Version = toolkit, version
		}
	}
	if s.Version != "" {
		s.supply(torch)
		s.Architectures = architectures(torch.Architectures, absolute(s.Toolkit).GPUs(ctx, env))
	}
	return s
}

func absolute(toolkit cuda.Toolkit) cuda.Toolkit {
	path, _ := filepath.Abs(string(toolkit))
	return cuda.Toolkit(path)
}

// NamedBy returns the variable by which the user has chosen torch's toolkit, or "".
func NamedBy(env []string) string {
	for _, variable := range []string{"CUDA_HOME", "CUDA_PATH"} {
		if toolchain.Getenv(env, variable) != "" {
			return variable
		}
	}
	return ""
}

// Find returns a toolkit that suits torch, or "": the one whose nvcc CUDACXX names,
// else one of torch's own release, else one of its major version.
func Find(ctx context.Context, torch Torch, finder Finder, env []string) (best cuda.Toolkit, version string) {
	// After an error, the environment's own folders are still looked in.
	candidates, _ := finder.Candidates(ctx, env)
	toolkits := []cuda.Toolkit{torch.Wheels(), torch.Private(), cuda.Toolkit(torch.Prefix)}
	for _, folder := range torch.SearchPath {
		toolkits = append(toolkits, absolute(cuda.InSitePackages(folder, cuda.Major(torch.CUDA))))
	}
	named := cuda.Toolkit("")
	for _, c := range candidates {
		switch toolkit := cuda.ToolkitOf(c.Path).Resolved(); {
		case c.Role != driver.CUDACompiler:
		case c.Reason == "$CUDACXX":
			named, toolkits = toolkit, slices.Insert(toolkits, 0, toolkit)
		default:
			toolkits = append(toolkits, toolkit)
		}
	}
	for _, toolkit := range toolkits {
		switch found := toolkit.Version(ctx, env); {
		case !torch.Accepts(found):
		case toolkit == named || cuda.Release(found) == cuda.Release(torch.CUDA):
			return toolkit, found
		case best == "":
			best, version = toolkit, found
		}
	}
	return best, version
}

// architectures returns those of torch's that nvcc has, with PTX for later GPUs.
func architectures(builtFor []string, supported []cuda.GPU) (entries []string) {
	var list []cuda.Architecture
	for _, name := range builtFor {
		if a, ok := cuda.ParseArchitecture(name); ok && (supported == nil || slices.Contains(supported, a.GPU)) {
			list = append(list, a.As(cuda.Binary))
		}
	}
	slices.SortFunc(list, func(a, b cuda.Architecture) int {
		return cmp.Or(cmp.Compare(a.GPU, b.GPU), cmp.Compare(a.Variant, b.Variant))
	})
	newest := -1
	for i, a := range slices.Compact(list) {
		if entries = append(entries, a.GPU.String()+a.Variant); a.Variant == "" {
			newest = i
		}
	}
	if newest >= 0 {
		entries[newest] += "+PTX"
	}
	return entries
}
