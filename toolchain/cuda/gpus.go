package cuda

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/toolchain"
)

// Selection names the GPUs that a build is for. The zero value stands for all.
type Selection struct {
	GPUs []GPU
	// Native adds this machine's.
	Native bool
}

// IsSet reports whether the build is for some GPUs only.
func (s Selection) IsSet() bool { return s.Native || len(s.GPUs) > 0 }

// ParseSelection reads "native", or a list such as "8.6;9.0" or "sm_86, 90".
func ParseSelection(text string) (Selection, error) {
	var s Selection
	for entry := range strings.FieldsFuncSeq(text, isSeparator) {
		numbered := ParseNumbered(strings.TrimPrefix(entry, string(Binary)+"_"))
		switch {
		case strings.EqualFold(entry, "native"):
			s.Native = true
		// 12 is more likely a version of CUDA than a GPU that none supports.
		case numbered == nil || numbered[0].GPU < 30:
			return Selection{}, fmt.Errorf("%q is not native, or a compute capability such as 8.6", entry)
		default:
			s.GPUs = append(s.GPUs, numbered[0].GPU)
		}
	}
	s.GPUs = slices.Compact(slices.Sorted(slices.Values(s.GPUs)))
	return s, nil
}

func isSeparator(r rune) bool { return strings.ContainsRune(";, \t\r\n", r) }

// LocalGPUs returns the kinds of GPU that this machine has, visible or not. It asks
// NVIDIA's driver, or else the toolkit of a compiler.
func LocalGPUs(ctx context.Context, compiler string, env []string) []GPU {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, "CUDA_VISIBLE_DEVICES=") })
	dir := filepath.Dir(compiler)
	for _, query := range [][]string{
		{"nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"},
		{filepath.Join(dir, "__nvcc_device_query")},
	} {
		var found bool
		if query[0], found = toolchain.LookPath(query[0], dir, env); !found {
			continue
		}
		output, failure := toolchain.Probe(ctx, dir, env, query...)
		if s, err := ParseSelection(string(output)); failure == nil && err == nil && len(s.GPUs) > 0 {
			return s.GPUs
		}
	}
	return nil
}

var compilerPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s/\\"'(;&|])nvcc(?:\.exe|-[\d.]+)?["']?\s`)
})

// MentionsCompiler reports whether a line for a shell seems to run nvcc.
func MentionsCompiler(line string) bool {
	return strings.Contains(line, "nvcc") && compilerPattern().MatchString(line)
}
