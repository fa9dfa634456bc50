package known

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/disk"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/remote"
	"github.com/saggar-build/saggar/internal/remote/worker"
)

// maxReport bounds a worker's report, which holds nvcc's preprocessed sources.
const maxReport = 1 << 30

// voyage is one run of a step on a worker. It is accepted only if it succeeded, and
// saw at every path what a run here would have seen. All else is left to a run here,
// so that a failure, with its record and replay, is always this machine's.
type voyage struct {
	*work
	standby *standby
	survey  driver.Survey
	done    *remote.Done
	report  *worker.Report
}

// executeAbroad is execute for a step that has a remote slot. If it returns the
// standby's run, the step is no longer placed.
func (w *work) executeAbroad(ctx context.Context, rec *record.Step) (*run, error) {
	v := &voyage{work: w, standby: w.standBy(ctx, rec)}
	defer v.standby.dismiss()
	r, err := v.make(ctx, rec)
	switch {
	case err == nil:
		return r, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, remote.ErrOutrun):
		// Slow workers are still of use to the steps that this machine has no room for.
		w.engine.Remote.Warn(ctx, w.job.Outputs[0], err)
	case !errors.Is(err, errStayHome):
		w.engine.Remote.Setback(ctx, w.job.Outputs[0], err)
	}
	w.abroad.grounded = true
	w.comeHome()
	if r = v.standby.takeOver(rec); r == nil {
		return nil, cmp.Or(ctx.Err(), errStayHome)
	}
	return r, nil
}

func (v *voyage) make(ctx context.Context, rec *record.Step) (*run, error) {
	v.takeTurn()
	// An input that changes from now on makes the result unsteady.
	r := &run{started: time.Now()}
	d, _ := v.calls[0].tool.Open()
	surveyor, ok := d.(driver.Surveyor)
	var err error
	if ok {
		v.survey, err = surveyor.Survey(ctx, v.request(&v.calls[0]))
	}
	if v.survey.Local != "" {
		v.engine.Notify("a step runs here if " + v.survey.Local)
	}
	if !ok || err != nil || v.survey.Local != "" {
		return nil, errStayHome
	}
	if err := v.sendUntilComplete(ctx); err != nil {
		return nil, err
	}
	if v.report.ExitCode != 0 || v.done.ExitCode != 0 {
		firstLine, _, _ := bytes.Cut(v.report.Printed, []byte("\n"))
		v.abroad.doubt = fmt.Errorf("only its worker failed, with exit code %d: %s", v.report.ExitCode, firstLine)
		return nil, errStayHome
	}
	places := files.NewSetIn(v.dir)
	if slices.ContainsFunc(v.report.Left, func(path string) bool { return !filepath.IsAbs(path) || v.output(places.Locate(path)) == nil }) {
		// Only planned outputs come back.
		return nil, errStayHome
	}
	v.endTurn()
	if err := v.fetchOutputs(ctx); err != nil {
		return nil, err
	}
	v.takeTurn()
	if err = v.takeIn(ctx, r, rec); err != nil {
		v.clearOutputs()
	}
	return r, err
}

// sendUntilComplete sends the step with what a survey finds, and if that proves too
// little, once more with what its preprocessor reads.
func (v *voyage) sendUntilComplete(ctx context.Context) error {
	probes, err := v.foresee(ctx, v.survey)
	if err != nil {
		return errStayHome
	}
	for again := false; ; again = true {
		c := v.load(probes)
		if !v.mayBeSent(slices.Collect(maps.Values(c))) {
			return errStayHome
		}
		if err := v.send(ctx, c); err != nil {
			return err
		}
		if v.abroad.lacked = v.lacks(c, v.report.Accesses); len(v.abroad.lacked) == 0 {
			return nil
		}
		if again {
			return errStayHome
		}
		read, _ := v.preprocess(ctx)
		overlooked := v.beyond(c, read)
		if len(overlooked) == 0 {
			return errStayHome
		}
		v.remember(overlooked)
		probes = append(probes, overlooked...)
	}
}

// send runs the step with a cargo, and fetches the report.
func (v *voyage) send(ctx context.Context, c cargo) error {
	task, err := v.task(c)
	if err != nil {
		return err
	}
	v.endTurn()
	var packed []byte
	for {
		if v.done, err = v.engine.Remote.Execute(ctx, task); err != nil {
			return err
		}
		if v.done.ExitCode == 0 {
			// The worker is free for the next step, and is seldom needed again.
			v.releaseSlot()
		}
		if reported, _ := v.done.Has(worker.ReportPath); !reported {
			return v.done.Failure(ctx)
		}
		err = v.done.Fetch(ctx, map[string]remote.Sink{worker.ReportPath: remote.Into(&packed)}, maxReport/4)
		if err == nil || !v.done.Reused || task.Fresh {
			break
		}
		// Running it again replaces a kept result whose blobs are gone.
		task.Fresh = true
	}
	v.takeTurn()
	if err == nil {
		packed, err = remote.Decompress(packed, maxReport)
	}
	if err == nil {
		v.report, err = worker.DecodeReport(packed)
	}
	if err == nil && slices.ContainsFunc(v.report.Accesses, func(a action.Access) bool { return !filepath.IsAbs(a.Path) || a.Use&action.Written != 0 }) {
		err = errors.New("its worker's report names paths that it cannot have")
	}
	return err
}

func (v *voyage) task(c cargo) (*remote.Task, error) {
	self, err := os.Executable()
	program := v.engine.Reader.Look(files.Probe{Path: self, Query: files.Content})
	if err != nil || program.Kind != files.File {
		return nil, errors.New("this program cannot be read, and so cannot be sent")
	}
	plan := planInScratch(v.plans[0], worker.Scratch)
	job := worker.Job{
		Command: action.Command{Path: v.commands[0].Path, Args: plan.Args, Dir: v.dir}, Keep: v.survey.Keep,
		// A jobserver is of no use there, and has another name in every build.
		Env: slices.DeleteFunc(inScratch(v.env.all, worker.Scratch), func(entry string) bool {
			name, _, _ := strings.Cut(entry, "=")
			return strings.HasSuffix(name, "MAKEFLAGS") && !slices.Contains(v.env.keyed, entry)
		}),
	}
	task := &remote.Task{
		Args: []string{"./" + worker.ProgramPath, worker.Role}, Inputs: c.stow(&job, v.survey.Dated),
		Outputs: []string{worker.ReportPath}, Fresh: !v.engine.Settings.Cache, Matched: v.standby.matched,
	}
	task.Inputs = append(task.Inputs,
		remote.Input{Path: worker.ProgramPath, Content: fileContent(program, self), Executable: true},
		remote.Input{Path: worker.JobPath, Content: remote.ContentOf(job.Encode())})
	for _, file := range plan.Files {
		task.Inputs = append(task.Inputs, remote.Input{Path: worker.Root + file.Path, Content: remote.ContentOf(file.Content)})
	}
	for _, output := range v.outputs {
		task.Outputs = append(task.Outputs, worker.Root+output.Path)
	}
	return task, nil
}

// fetchOutputs asks for the planned outputs by name, so a result can write no other.
// They wait beside their places until all have come: only then is the standby needless.
func (v *voyage) fetchOutputs(ctx context.Context) error {
	sinks, staged := map[string]remote.Sink{}, map[string]string{}
	defer func() {
		for _, temp := range staged {
			_ = os.Remove(temp)
		}
	}()
	for _, output := range v.outputs {
		written, executable := v.done.Has(worker.Root + output.Path)
		if !written && output.Optional {
			continue
		}
		mode := fs.FileMode(0o666)
		if executable {
			mode = 0o777
		}
		path := disk.TempPath(filepath.Dir(output.Path))
		staged[output.Path] = path
		sinks[worker.Root+output.Path] = func(content io.Reader) error {
			// An earlier try may have left it.
			_ = os.Remove(path)
			temp, err := disk.CreateMode(path, mode)
			if err != nil {
				return err
			}
			_, err = io.Copy(temp, content)
			return cmp.Or(err, temp.Close())
		}
	}
	if err := v.done.Fetch(ctx, sinks, 0); err != nil {
		return err
	}
	v.standby.dismiss()
	for path, temp := range staged {
		if err := os.Rename(temp, path); err != nil {
			v.clearOutputs()
			return err
		}
	}
	return nil
}

// takeIn makes of the report what a run here would have left, and has the driver
// account for it.
func (v *voyage) takeIn(ctx context.Context, r *run, rec *record.Step) (err error) {
	if r.scratch, err = v.engine.NewScratch(); err != nil {
		return errStayHome
	}
	defer os.RemoveAll(r.scratch)
	plan := planInScratch(v.plans[0], r.scratch)
	for _, file := range plan.Files {
		err = cmp.Or(err, os.WriteFile(file.Path, file.Content, 0o600))
	}
	for _, file := range v.report.Kept {
		err = cmp.Or(err, os.WriteFile(filepath.Join(r.scratch, filepath.Base(file.Path)), file.Content, 0o600))
	}
	if err != nil {
		return errStayHome
	}
	r.Outcome = &action.Outcome{Ran: 1, Output: action.NewOutput(v.report.Printed), Observed: true, Accesses: v.report.Accesses}
	v.account(ctx, r, &v.calls[0], plan, inScratch(v.env.all, r.scratch))
	if r.uncacheable != "" && v.done.Reused {
		// The server kept what should not have been, such as the time of day.
		return errStayHome
	}
	there := planInScratch(v.plans[0], worker.Scratch)
	rec.Commands[0].Args, rec.Prepared = there.Args, append(rec.Prepared, there.Files...)
	rec.Env, rec.Scratch, rec.CPU, rec.PeakMemory = inScratch(rec.Env, worker.Scratch), worker.Scratch, v.report.CPU, v.report.PeakMemory
	return nil
}
