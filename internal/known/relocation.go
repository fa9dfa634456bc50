package known

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/relocate"
)

// errRootVisible means that a run showed its program a root's name, and has to
// be made again with the real path.
var errRootVisible = errors.New("the program sees a relocated folder")

// visibility is which roots a step's program can see. Those keep their real
// paths in its command, but the key stays that of the command with every root
// renamed, so that a look-up need not find them out.
type visibility struct {
	roots relocate.Mapping
	// checked is when the drivers were asked, or zero.
	checked time.Time
}

// findVisibleRoots asks the drivers, once for a step.
func (w *work) findVisibleRoots(ctx context.Context) {
	if len(w.mapping) == 0 || !w.visible.checked.IsZero() {
		return
	}
	// A step that has asked a server holds no job by now.
	e := w.engine
	e.scansOnce.Do(func() { e.scans = make(chan struct{}, e.Processors) })
	e.scans <- struct{}{}
	defer func() { <-e.scans }()
	w.visible.checked = time.Now()
	for i := range w.calls {
		var roots []driver.Root
		err := driver.ErrUnsupported
		d, _ := w.calls[i].tool.Open()
		if relocator, ok := d.(driver.Relocator); ok {
			roots, err = relocator.VisibleRoots(ctx, w.request(&w.calls[i]))
		}
		switch {
		case !errors.Is(err, driver.ErrUnsupported) && err != nil:
			roots = w.mapping
		case err != nil && (w.plans[i].Kind == driver.Compile || w.plans[i].Source != ""):
			roots = w.mapping.Filter(func(root driver.Root) bool { return !root.Temporary })
		}
		w.reveal(roots)
	}
}

// reveal adds roots to the visible ones, with those that hold them, whose maps
// would reach their paths too. It reports whether any is new.
func (w *work) reveal(roots []driver.Root) bool {
	before := len(w.visible.roots)
	w.visible.roots = w.visible.roots.Union(w.mapping.Filter(func(outer driver.Root) bool {
		return slices.ContainsFunc(roots, func(root driver.Root) bool { return strings.HasPrefix(root.Path, outer.Path) })
	}))
	return len(w.visible.roots) > before
}

// keepVisibleRoots plans the commands again, without the maps of the visible roots.
func (w *work) keepVisibleRoots(ctx context.Context, rec *record.Step) error {
	if len(w.visible.roots) == 0 {
		return nil
	}
	mapping := w.mapping
	w.roots = mapping.Filter(func(root driver.Root) bool { return !slices.Contains(w.visible.roots, root) })
	w.plans, w.commands = nil, nil
	if err := w.analyzeAll(ctx); err != nil {
		return err
	}
	if w.mapping == nil {
		// A driver that renames none of the others shows them too.
		w.visible.roots = mapping
	}
	w.mapping = mapping
	w.describe(rec)
	return nil
}

// showedRoot reports whether a run's program saw a root's name after all: by its
// driver's account, or because the step took the name for a path, as
// #include __FILE__ does. The root then counts as visible.
func (w *work) showedRoot(r *run, seen footprint) bool {
	if len(w.mapping) == 0 {
		return false
	}
	printed, _ := r.Output.Bytes()
	return w.reveal(append(r.visible, w.roots.Filter(func(root driver.Root) bool {
		return r.ExitCode != 0 && bytes.Contains(printed, []byte(root.Name+"/")) ||
			slices.ContainsFunc(seen.inputs, func(input files.Sighting) bool { return files.Within(input.Path, root.Name) })
	})...))
}

// boundRoots returns the roots that a run's result depends on the place of. It
// serves only builds that have those where this one does.
func (w *work) boundRoots(r *run, seen footprint) relocate.Mapping {
	if len(w.mapping) == 0 || r.bound {
		return w.mapping
	}
	bound := w.visible.roots
	touched := slices.Concat(r.reads, r.absent)
	for _, access := range r.Accesses {
		touched = append(touched, access.Path)
	}
	bound = bound.Union(w.mapping.Entered(touched))
	for _, product := range seen.products {
		if output := w.output(product.Path); output == nil || !output.Listing {
			bound = bound.Union(w.mapping.HeldBy(product.Path))
		}
	}
	for _, input := range seen.inputs {
		switch {
		case input.Kind == files.Symlink:
			bound = bound.Union(w.mapping.Linked(input.Path))
		case input.Kind == files.File && input.Query == files.Content:
			bound = bound.Union(w.engine.rootsNamedBy(input))
		}
	}
	return bound
}

// rootsNamedBy searches each file once in a build, since compiles share most headers.
func (e *Engine) rootsNamedBy(input files.Sighting) relocate.Mapping {
	named, ok := e.namedRoots.Load(input.Entry)
	if !ok {
		named = e.Roots().NamedBy(input.Path)
		e.namedRoots.Store(input.Entry, named)
	}
	return named.(relocate.Mapping)
}
