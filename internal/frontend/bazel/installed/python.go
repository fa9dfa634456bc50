package installed

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/toolchain"
)

//go:embed libraries.py
var probeScript string

// ignoreFolder keeps a workspace's own json.py or torch/ out of the probe.
const ignoreFolder = "import sys; sys.path[:] = [entry for entry in sys.path if entry]\n"

// python is what libraries.py says.
type python struct {
	Suffix    string             `json:"suffix"`
	Libraries map[string]Library `json:"libraries"`
	Files     []string           `json:"files"`

	withTorch bool
}

// ExtensionSuffix ends the file name of an extension module.
func (f *Finder) ExtensionSuffix(ctx context.Context) (string, error) {
	if err := f.probePython(ctx, false); err != nil {
		return "", err
	}
	return f.python.Suffix, nil
}

// Interpreter is the path of the chosen Python.
func (f *Finder) Interpreter() (string, error) {
	names := []string{"python3", "python"}
	if f.Python != "" {
		names = []string{f.Python}
	}
	for _, name := range names {
		if path, ok := toolchain.LookPath(name, f.Dir, f.Env); ok {
			return path, nil
		}
	}
	return "", fmt.Errorf("cannot find %s; choose an interpreter with --python", names[0])
}

func (f *Finder) pythonLibrary(ctx context.Context, name string) (Library, error) {
	module, _, _ := strings.Cut(name, "_")
	if err := f.probePython(ctx, module == "torch"); err != nil {
		return Library{}, err
	}
	interpreter, err := f.Interpreter()
	library, ok := f.python.Libraries[name]
	switch {
	case !ok:
		return library, fmt.Errorf("%s is not installed for %s; install it, or choose another interpreter with --python", module, interpreter)
	case name == "python" && !slices.ContainsFunc(library.IncludeDirs, func(dir string) bool { return exists(filepath.Join(dir, "Python.h")) }):
		return library, fmt.Errorf("%s has no Python.h in %s; install its development package", interpreter, library.IncludeDirs[0])
	}
	for _, file := range library.Libraries {
		if !exists(file) {
			return library, fmt.Errorf("the %s of %s has no %s", module, interpreter, file)
		}
	}
	return library, err
}

func (f *Finder) probePython(ctx context.Context, withTorch bool) error {
	if f.python != nil && (f.python.withTorch || !withTorch) {
		return nil
	}
	interpreter, err := f.Interpreter()
	if err != nil {
		return err
	}
	args := []string{interpreter, "-c", ignoreFolder + probeScript}
	if withTorch {
		args = append(args, "torch")
	}
	answer := &python{withTorch: withTorch}
	ask := func() ([]byte, []string, error) {
		output, err := toolchain.Probe(ctx, f.Dir, f.Env, args...)
		_, line, found := bytes.Cut(output, []byte("\nsaggar:"))
		if err != nil || !found {
			return nil, nil, errors.Join(fmt.Errorf("%s cannot describe itself: %s", interpreter, bytes.TrimSpace(output)), err)
		}
		line, _, _ = bytes.Cut(line, []byte("\n"))
		err = json.Unmarshal(line, answer)
		return line, append(answer.Files, interpreter), err
	}
	if toolchain.IsScript(interpreter) {
		// A shim, such as pyenv's, may run another interpreter tomorrow.
		_, _, err = ask()
	} else {
		key := append(toolchain.Select(f.Env, []string{"PYTHON*", "HOME"}), f.Dir)
		err = f.recall(append(key, args...), ask, answer)
	}
	if err == nil {
		f.python = answer
	}
	return err
}
