package known

import (
	"io/fs"
	"os"
	"runtime"
	"slices"

	"github.com/saggar-build/saggar/internal/cache"
	"github.com/saggar-build/saggar/internal/digest"
	"github.com/saggar-build/saggar/internal/files"
)

// modeOf is 0 for what is not there.
func modeOf(path string) fs.FileMode {
	info, err := os.Lstat(path)
	if err != nil {
		return 0
	}
	return info.Mode()
}

// isStorable is false for a file that is setuid, setgid or sticky, or closed to all.
func isStorable(mode fs.FileMode) bool { return mode != 0 && mode == mode.Perm() }

// hasUsualMode reports whether a file, program or folder has the permissions that
// the umask leaves a new one.
func hasUsualMode(path string) bool {
	mode, usual := modeOf(path), fs.FileMode(0o666)
	if mode&0o100 != 0 {
		usual = 0o777
	}
	return runtime.GOOS == "windows" || mode.Perm() == usual&^umask
}

// hasModeOf reports whether the file at an output's path has the mode that
// restoring would give it.
func hasModeOf(output cache.Output) bool {
	if output.Mode != 0 {
		return modeOf(output.Path) == output.Mode
	}
	return files.Lstat(output.Path).Executable == output.Executable && hasUsualMode(output.Path)
}

// storeModes adds the outputs' modes to a result, unless they are a tool's new
// files, which follow the umask. Nothing says how a script chose its modes.
func (w *work) storeModes(stored *cache.Result, result *Result) {
	if !w.isScript() && len(w.updatedFiles()) == 0 &&
		!slices.ContainsFunc(result.Products, func(product files.Sighting) bool { return !hasUsualMode(product.Path) }) {
		return
	}
	stored.ModeKey = w.modeKey(result.Inputs)
	for i, product := range result.Products {
		stored.Outputs[i].Mode = modeOf(product.Path).Perm()
	}
}

// updatedFiles are the outputs that were there already, and that the step adds to.
func (w *work) updatedFiles() (paths []string) {
	for _, input := range w.declared {
		if input.Kind == files.File && w.output(input.Path) != nil {
			paths = append(paths, input.Path)
		}
	}
	return paths
}

// modeKey covers what the outputs' modes may come from: the umask, the files that
// the step updates, and any that a script may have copied or tested.
func (w *work) modeKey(inputs []files.Sighting) digest.Digest {
	paths := w.updatedFiles()
	for _, input := range inputs {
		if w.isScript() && input.Kind == files.File {
			paths = append(paths, input.Path)
		}
	}
	k := newKeyWriter()
	k.list(umask.String())
	for _, path := range paths {
		k.list(modeOf(path).String())
	}
	return k.digest()
}
