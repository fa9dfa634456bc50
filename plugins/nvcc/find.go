package nvcc

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/cuda"
)

// Find implements driver.Finder. What the user chose comes first, then the
// active environment's toolkit, then the system's, newest first.
func (*Driver) Find(_ context.Context, req driver.FindRequest) ([]driver.Candidate, error) {
	var found []driver.Candidate
	add := func(program, reason string) {
		path, ok := toolchain.LookPath(program, "", req.Env)
		seen := slices.ContainsFunc(found, func(c driver.Candidate) bool { return toolchain.SameFile(c.Path, path) })
		if ok && filepath.IsAbs(path) && !seen {
			found = append(found, driver.Candidate{Role: driver.CUDACompiler, Path: path, Reason: reason})
		}
	}
	addToolkits := func(base, pattern, reason string) {
		for _, toolkit := range newestFirst(base, pattern) {
			add(cuda.Toolkit(toolkit).Program(name), reason)
		}
	}

	if program := toolchain.Getenv(req.Env, "CUDACXX"); program != "" {
		add(program, "$CUDACXX")
	}
	for _, variable := range []string{"CUDA_HOME", "CUDA_PATH"} {
		addToolkits(toolchain.Getenv(req.Env, variable), ".", "$"+variable)
	}
	add(name, "on PATH")
	conda := toolchain.Getenv(req.Env, "CONDA_PREFIX")
	addToolkits(conda, ".", "in the conda environment")
	addToolkits(conda, "Library", "in the conda environment")
	for _, prefix := range pythonPrefixes(req.Env) {
		addToolkits(prefix, "lib/python*/site-packages/"+cuda.WheelPattern, "installed by pip")
		addToolkits(prefix, "Lib/site-packages/"+cuda.WheelPattern, "installed by pip")
	}
	if runtime.GOOS == "windows" {
		addToolkits(toolchain.Getenv(req.Env, "ProgramFiles"), "NVIDIA GPU Computing Toolkit/CUDA/v*", "a system toolkit")
		return found, nil
	}
	addToolkits("/usr/local", "cuda", "the system's default toolkit")
	addToolkits("/usr/local", "cuda-*", "a system toolkit")
	addToolkits("/opt", "cuda", "a system toolkit")
	return found, nil
}

// pythonPrefixes are the Python environments that the caller may be in.
func pythonPrefixes(env []string) []string {
	prefixes := []string{toolchain.Getenv(env, "VIRTUAL_ENV"), toolchain.Getenv(env, "CONDA_PREFIX")}
	for _, python := range []string{"python3", "python"} {
		if path, ok := toolchain.LookPath(python, "", env); ok {
			prefixes = append(prefixes, filepath.Dir(filepath.Dir(path)))
		}
	}
	return prefixes
}

// newestFirst lists what a pattern matches under base, by the numbers in the
// names. Base is taken literally, and matches nothing if it is empty.
func newestFirst(base, pattern string) []string {
	if base == "" {
		return nil
	}
	matches, _ := fs.Glob(os.DirFS(base), pattern)
	slices.SortFunc(matches, func(a, b string) int { return slices.Compare(numbers(b), numbers(a)) })
	for i, match := range matches {
		matches[i] = filepath.Join(base, match)
	}
	return matches
}

// numbers lists the runs of digits in text.
func numbers(text string) []int {
	var list []int
	for digits := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.Atoi(digits)
		list = append(list, n)
	}
	return list
}
