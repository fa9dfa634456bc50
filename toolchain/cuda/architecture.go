package cuda

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
)

// GPU is a compute capability, as 86 for 8.6.
type GPU int

func (g GPU) String() string { return fmt.Sprintf("%d.%d", g/10, g%10) }

// Form is how far device code has been compiled.
type Form string

// The forms, by the prefixes of their architectures' names.
const (
	// Binary is machine code.
	Binary Form = "sm"
	// PTX is compiled by the GPU's driver, if no binary runs.
	PTX Form = "compute"
	// LTO is compiled by a device link.
	LTO Form = "lto"
)

// Architecture is what one piece of device code is made for, as sm_90a.
type Architecture struct {
	Form Form
	GPU  GPU
	// Variant is "a" for code that only this GPU runs, "f" for its family's, or "".
	Variant string
}

func (a Architecture) String() string { return fmt.Sprintf("%s_%d%s", a.Form, int(a.GPU), a.Variant) }

// As returns the architecture of the same code in another form.
func (a Architecture) As(form Form) Architecture { return Architecture{form, a.GPU, a.Variant} }

var (
	namePattern   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(sm|compute|lto)_([1-9]\d\d?)([af]?)$`) })
	numberPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([1-9]\d?)\.?(\d)([af]?)(\+PTX)?$`) })
)

// ParseArchitecture reads a name such as sm_80 or compute_90a.
func ParseArchitecture(name string) (Architecture, bool) {
	match := namePattern().FindStringSubmatch(name)
	if match == nil {
		return Architecture{}, false
	}
	number, _ := strconv.Atoi(match[2])
	return Architecture{Form(match[1]), GPU(number), match[3]}, true
}

// ParseNumbered reads an entry of a list such as TORCH_CUDA_ARCH_LIST: 8.6, 86 or
// 9.0a+PTX. It returns the binary first, and nothing for other text.
func ParseNumbered(entry string) []Architecture {
	match := numberPattern().FindStringSubmatch(entry)
	if match == nil {
		return nil
	}
	number, _ := strconv.Atoi(match[1] + match[2])
	binary := Architecture{Binary, GPU(number), match[3]}
	if match[4] == "" {
		return []Architecture{binary}
	}
	return []Architecture{binary, binary.As(PTX)}
}

// MayRunOn reports whether the code runs on a GPU with some version of CUDA.
func (a Architecture) MayRunOn(gpu GPU) bool {
	switch {
	// CUDA 13 renamed 10.1 to 11.0.
	case a.GPU == gpu, min(a.GPU, gpu) == 101 && max(a.GPU, gpu) == 110:
		return true
	case a.GPU > gpu, a.Variant == "a":
		return false
	}
	return a.isPortable() || a.GPU/10 == gpu/10
}

// RunsOn reports whether the code runs on a GPU with every version of CUDA.
func (a Architecture) RunsOn(gpu GPU) bool {
	// NVIDIA does not promise that these run their neighbours' binaries, or the reverse.
	embedded := []GPU{32, 53, 62, 72, 87, 88, 101}
	switch {
	case a.GPU == gpu:
		return true
	case a.GPU > gpu || !a.MayRunOn(gpu):
		return false
	case a.Variant == "f":
		// A later GPU of the same major version may start another family.
		return gpu == 103 && a.GPU == 100 || gpu == 121
	}
	return a.isPortable() || !slices.Contains(embedded, a.GPU) && !slices.Contains(embedded, gpu)
}

func (a Architecture) isPortable() bool { return a.Form != Binary && a.Variant == "" }

// Used returns those of the offered architectures that a GPU may use: the newest
// binary that runs on it, or else the newest PTX. Which variant a driver prefers is
// not documented, so the newest of each is returned.
func Used(offered []Architecture, gpu GPU) []Architecture {
	return slices.DeleteFunc(slices.Clone(offered), func(a Architecture) bool {
		return !a.MayRunOn(gpu) || slices.ContainsFunc(offered, func(other Architecture) bool {
			newer := other.Form == a.Form && other.Variant == a.Variant && other.GPU > a.GPU
			return other.RunsOn(gpu) && (newer || other.Form == Binary && a.Form == PTX)
		})
	})
}
