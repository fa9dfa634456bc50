package runner

import (
	"path/filepath"
	"slices"
	"sync"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/build/filestate"
	"github.com/saggar-build/saggar/internal/engine"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/toolchain"
)

// listings lets a step that lists a folder of its outputs be up to date, although it and
// the steps after it write there. It did not wait for their files, so it has no use for them.
type listings struct {
	mu    sync.Mutex
	steps []listing
	// written holds the real paths that steps have written or removed since the first
	// listing, and the folders on the way to them.
	written map[string]bool
}

// listing is the names in a folder when a step that had listed it ended.
type listing struct {
	key    filestate.Key
	folder string
	names  []string
}

// note is told of each step that ends. dir is the build folder.
func (l *listings) note(dir string, key filestate.Key, inv *plan.Invocation, r *engine.Result) {
	var own []listing
	for i := range r.Inputs {
		input := &r.Inputs[i]
		if input.Query != files.Names || r.Node == nil || !slices.ContainsFunc(r.Products, func(p files.FileState) bool { return files.Within(p.Path, input.Path) }) {
			continue
		}
		names, err := files.List(input.Path)
		// The input has the names that the step found.
		isAsFound := func(made []string) bool {
			return input.Digest == files.NamesDigest(without(input.Path, names, func(path string) bool { return slices.Contains(made, path) }))
		}
		if cleared := r.Node.Cleared(); err == nil && (isAsFound(cleared) || isAsFound(slices.AppendSeq(cleared, files.Paths(r.Products)))) {
			own = append(own, listing{key, input.Path, names})
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.steps = append(l.steps, own...); len(l.steps) == 0 {
		return
	}
	if l.written == nil {
		l.written = map[string]bool{}
	}
	places := files.NewSetIn(dir)
	for _, path := range slices.AppendSeq(slices.Concat(inv.Outputs, []string{inv.Depfile, inv.ResponseFile}), files.Paths(r.Products)) {
		for path = places.Locate(toolchain.Abs(dir, path)); !l.written[path]; path = filepath.Dir(path) {
			l.written[path] = true
		}
	}
}

// settle records each folder as it is now, if only the build has changed it.
func (l *listings) settle(state *filestate.State, reader *files.Reader) {
	l.mu.Lock()
	defer l.mu.Unlock()
	isWritten := func(path string) bool { return l.written[path] }
	for _, step := range l.steps {
		now := reader.Look(files.Probe{Path: step.folder, Query: files.Names})
		names, _ := files.List(step.folder)
		if files.NamesDigest(names) == now.Digest && slices.Equal(without(step.folder, names, isWritten), without(step.folder, step.names, isWritten)) {
			state.Replace(step.key, now)
		}
	}
}

func without(folder string, names []string, unwanted func(path string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return unwanted(filepath.Join(folder, name)) })
}
