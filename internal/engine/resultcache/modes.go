package resultcache

import (
	"slices"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/store/cache"
)

// hasModeOf reports whether the file at an output's path has the mode that
// restoring would give it.
func hasModeOf(output cache.Output) bool {
	if output.Mode != 0 {
		return files.ModeOf(output.Path) == output.Mode
	}
	return files.Lstat(output.Path).Executable == output.Executable && files.HasUsualMode(output.Path)
}

// storeModes adds the outputs' modes to a result, unless they are a tool's new
// files, which follow the umask. Nothing says how a script chose its modes.
func (e *Entry) storeModes(stored *cache.Result, seen *footprint.Footprint) {
	if !e.node.IsScript() && len(e.updatedFiles()) == 0 &&
		!slices.ContainsFunc(seen.Products, func(product files.FileState) bool { return !files.HasUsualMode(product.Path) }) {
		return
	}
	stored.ModeKey = e.modeKey(seen.Inputs)
	for i, product := range seen.Products {
		stored.Outputs[i].Mode = files.ModeOf(product.Path).Perm()
	}
}

// updatedFiles are the outputs that were there already, and that the step adds to.
func (e *Entry) updatedFiles() (paths []string) {
	for _, input := range e.node.Declared {
		if input.Kind == files.File && e.node.Output(input.Path) != nil {
			paths = append(paths, input.Path)
		}
	}
	return paths
}

// modeKey covers what the outputs' modes may come from: the umask, the files that
// the step updates, and any that a script may have copied or tested.
func (e *Entry) modeKey(inputs []files.FileState) digest.Digest {
	paths := e.updatedFiles()
	for _, input := range inputs {
		if e.node.IsScript() && input.Kind == files.File {
			paths = append(paths, input.Path)
		}
	}
	k := newKeyWriter()
	k.list(files.Umask.String())
	for _, path := range paths {
		k.list(files.ModeOf(path).String())
	}
	return k.digest()
}
