package known

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/config"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/relocate"
	"github.com/saggar-build/saggar/internal/sandbox"
	"github.com/saggar-build/saggar/internal/schedule"
	"github.com/saggar-build/saggar/toolchain"
)

// work is a Step made exact for one Job.
type work struct {
	*Step
	job *schedule.Job
	// plans has one for each call.
	plans    []driver.Plan
	commands []action.Command
	env      environment
	observe  bool
	// sealed steps have the pinned environment and no network.
	sealed bool
	// unknownCode names code of the step's that no driver knows. It is then not sealed.
	unknownCode string
	// uncacheable says why the cache is not to be used.
	uncacheable string
	// roots were asked of the drivers. mapping is the same if they vouched for
	// every call, and is otherwise empty.
	roots, mapping relocate.Mapping

	// outputs are by real path. The first is the step's own first output.
	outputs []driver.Output
	// earlier are the files that the step wrote last time.
	earlier []string
	// foreign holds the stamps of outputs that are there already, but that only
	// the manifest says the tools write. They may be the user's, and are kept.
	foreign map[string]files.Stamp
	// declared are the inputs that are known before the step runs.
	declared []files.Sighting
	// responseFile and depfile are real paths, or empty. The scheduler removes
	// both after the step, so neither counts for being up to date.
	responseFile, depfile string
	secrecy               secrecy
	// header is nil for a step that can have no precompiled header.
	header *headerJob
}

func (s *Step) plan(ctx context.Context, job *schedule.Job, earlier []string, observe bool) (*work, error) {
	e := s.engine
	w := &work{Step: s, job: job, earlier: earlier, observe: observe, sealed: e.Settings.Hermetic != config.HermeticOff, roots: e.Roots()}
	if !e.Settings.Cache {
		w.uncacheable = "the cache is turned off"
	}
	if !s.isScript() {
		w.mapping = w.roots
	} else {
		w.commands = []action.Command{sandbox.Shell(job.Recipe.Command, e.Dir)}
		if !observe {
			w.uncacheable = "without observation, nothing can tell what its command reads"
		}
	}
	w.unsealForPreloads()
	if err := w.analyzeAll(ctx); err != nil {
		return nil, err
	}
	if w.unknownCode != "" && !s.isScript() && len(w.roots) > 0 && e.Settings.Relocate != config.RelocateOn {
		// With nothing to cache, it may as well have its command as written.
		w.roots, w.mapping, w.plans, w.commands = nil, nil, nil, nil
		if err := w.analyzeAll(ctx); err != nil {
			return nil, err
		}
	}
	w.env = w.pin()
	return w, w.declare()
}

func (w *work) request(c *call) driver.AnalyzeRequest {
	return driver.AnalyzeRequest{
		Tool:     c.tool.Tool,
		Command:  driver.Command{Args: c.args, Dir: w.dir, Env: w.callerEnv()},
		Observed: w.observe,
		Roots:    w.roots,
	}
}

func (w *work) analyzeAll(ctx context.Context) error {
	for i := range w.calls {
		if err := w.analyze(ctx, &w.calls[i]); err != nil {
			return err
		}
	}
	return nil
}

func (w *work) analyze(ctx context.Context, c *call) error {
	d, err := c.tool.Open()
	if err != nil {
		return w.engine.driverFailed(err)
	}
	plan, err := d.Analyze(ctx, w.request(c))
	switch {
	case err != nil:
		return w.engine.driverFailed(err)
	case plan.Opaque != "":
		return &Opaque{Reason: plan.Opaque}
	case len(plan.Args) == 0:
		return w.engine.driverFailed(fmt.Errorf("the %s driver planned no command", c.tool.Driver))
	}
	if c.tool.Wrapper != "" {
		w.unseal(fmt.Sprintf("%s is a compiler wrapper (%s)", c.found.Path, c.tool.Wrapper))
	} else if plan.UnknownCode != "" {
		w.unseal("no driver knows " + plan.UnknownCode)
	}
	w.uncacheable = cmp.Or(w.uncacheable, plan.Uncacheable)
	if !plan.Relocated {
		w.mapping = nil
	}
	w.plans = append(w.plans, plan)
	w.commands = append(w.commands, action.Command{Path: c.found.Path, Args: plan.Args, Dir: w.dir})
	return nil
}

// declare works out the outputs, and reads the inputs that are known already.
func (w *work) declare() error {
	w.foreign = map[string]files.Stamp{}
	places, inputs := files.NewSetIn(w.dir), files.NewSetIn(w.dir)
	addOutput := func(output driver.Output, dir string) string {
		output.Path = places.Locate(toolchain.Abs(dir, output.Path))
		if known := w.output(output.Path); known != nil {
			known.Listing = known.Listing || output.Listing
		} else {
			w.outputs = append(w.outputs, output)
		}
		return output.Path
	}
	for i, path := range w.job.Outputs {
		// Generators declare outputs that a link does not always write.
		addOutput(driver.Output{Path: path, Optional: i > 0 && !w.isScript()}, w.engine.Dir)
	}
	if w.job.Recipe.Depfile != "" {
		w.depfile = addOutput(driver.Output{Path: w.job.Recipe.Depfile, Optional: true, Listing: true}, w.engine.Dir)
	}
	for _, path := range w.job.Inputs {
		inputs.Add(toolchain.Abs(w.engine.Dir, path), files.Content)
	}
	// What the chain itself removes or makes is no input, whatever reads it later.
	var own []string
	for _, path := range w.removals {
		own = append(own, files.Fold(places.Locate(path)))
	}
	for _, plan := range w.plans {
		for _, path := range plan.Inputs {
			if path = toolchain.Abs(w.dir, path); !slices.Contains(own, files.Fold(places.Locate(path))) {
				inputs.Add(path, files.Content)
			}
		}
		for _, output := range plan.Outputs {
			own = append(own, files.Fold(addOutput(output, w.dir)))
		}
	}
	for _, path := range w.removals {
		if w.output(places.Locate(path)) == nil {
			return &Opaque{Reason: "it removes " + filepath.Base(path) + ", which is not its output"}
		}
	}
	for _, output := range w.outputs {
		switch stamp := files.Lstat(output.Path); {
		case stamp.Kind == files.Absent:
		case stamp.Kind != files.File:
			return &Opaque{Reason: fmt.Sprintf("its output %s is not a plain file", output.Path)}
		case !w.isScript() && output.Path != w.depfile && !slices.Contains(own, files.Fold(output.Path)) && !slices.Contains(w.earlier, output.Path):
			w.foreign[output.Path] = stamp
		}
	}
	if w.job.Recipe.ResponseFile != "" {
		w.responseFile = inputs.Add(toolchain.Abs(w.engine.Dir, w.job.Recipe.ResponseFile), files.Content)
		inputs.Remove(w.responseFile)
	}
	w.declared = w.answer(inputs)
	return nil
}

// answer leaves out the folders above the roots, whose names would tie a
// relocated result to one place.
func (w *work) answer(set *files.Set) []files.Sighting {
	if len(w.mapping) > 0 {
		set.RemoveFunc(func(p files.Probe) bool { return p.Query != files.Names && w.mapping.Above(p.Path) })
	}
	return w.engine.Reader.Answer(set)
}

func (w *work) output(path string) *driver.Output {
	if i := slices.IndexFunc(w.outputs, func(o driver.Output) bool { return files.Same(o.Path, path) }); i >= 0 {
		return &w.outputs[i]
	}
	return nil
}

// updates reports whether the step reads an output's old content, as ar does.
func (w *work) updates(path string) bool {
	return slices.ContainsFunc(w.declared, func(s files.Sighting) bool { return files.Same(s.Path, path) })
}

// describe fills in what the record can hold before the step runs.
func (w *work) describe(rec *record.Step) {
	rec.Commands, rec.Tools = record.Commands(w.commands), nil
	rec.Env, rec.Pinned, rec.Roots, rec.Uncached = w.env.all, w.sealed, w.roots, w.uncacheable
	if !w.sealed {
		rec.Env = record.BuildVariables(rec.Env)
	}
	rec.Inputs = files.Entries(w.declared)
	rec.Tracking = record.Declared
	switch {
	case w.observe:
		rec.Tracking = record.Observed
	case !w.isScript():
		rec.Tracking = record.Accounted
	}
	for i, c := range w.calls {
		rec.Kind = w.plans[i].Kind
		rec.Tools = append(rec.Tools, record.Tool{
			Driver: c.tool.Driver, Family: c.tool.Family, Path: c.tool.Path, Version: c.tool.Version,
			Digest: c.tool.Digest, Files: c.tool.Entries,
		})
	}
}
