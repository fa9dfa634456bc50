package remoteexec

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
	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/solve"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/internal/exec/remote"
	"github.com/saggar-build/saggar/internal/exec/remote/worker"
	"github.com/saggar-build/saggar/internal/store/transfer"
)

// maxReport bounds a worker's report, which holds nvcc's preprocessed sources.
const maxReport = 1 << 30

// errRunLocally means that a step has to run here after all, through no fault of the workers.
var errRunLocally = errors.New("the step has to run here")

// execution is one run of a node on a worker. It is accepted only if it succeeded, and
// saw at every path what a run here would have seen. All else is left to a run here,
// so that a failure, with its record and replay, is always this machine's.
type execution struct {
	*Remote
	node   *plan.Node
	rival  Rival
	survey driver.Survey
	done   *remote.Done
	report *worker.Report
}

// Run is a Race's Remote, for a step that has a place.
func (r *Remote) Run(ctx context.Context, n *plan.Node, rival Rival) (*footprint.Run, error) {
	run, err := (&execution{Remote: r, node: n, rival: rival}).run(ctx)
	switch client := r.Workers.Client; {
	case err == nil:
		client.Succeeded()
		return run, nil
	case ctx.Err() != nil, errors.Is(err, errRunLocally):
	case errors.Is(err, remote.ErrSlowerThanLocal):
		// Slow workers are still of use to the steps that this machine has no room for.
		client.Warn(ctx, n.Name, err)
	default:
		client.NoteFailure(ctx, n.Name, err)
	}
	r.declined = true
	r.Release()
	return nil, &solve.Declined{}
}

func (x *execution) run(ctx context.Context) (*footprint.Run, error) {
	x.takeTurn()
	// An input that changes from now on keeps the result out of the cache.
	r := &footprint.Run{Started: time.Now(), Remote: true}
	surveyor, ok := x.node.Calls[0].Driver().(driver.Surveyor)
	var err error
	if ok {
		x.survey, err = surveyor.Survey(ctx, x.node.Request(0))
	}
	if x.survey.Local != "" {
		x.node.Planner.Notify("a step runs here if " + x.survey.Local)
	}
	if !ok || err != nil || x.survey.Local != "" {
		return nil, errRunLocally
	}
	if err := x.sendUntilComplete(ctx); err != nil {
		return nil, err
	}
	if x.report.ExitCode != 0 || x.done.ExitCode != 0 {
		firstLine, _, _ := bytes.Cut(x.report.Printed, []byte("\n"))
		x.failure = fmt.Errorf("only its worker failed, with exit code %d: %s", x.report.ExitCode, firstLine)
		return nil, errRunLocally
	}
	places := files.NewSetIn(x.node.Dir)
	if slices.ContainsFunc(x.report.Left, func(path string) bool { return !filepath.IsAbs(path) || x.node.Output(places.Locate(path)) == nil }) {
		// Only planned outputs come back.
		return nil, errRunLocally
	}
	x.endTurn()
	if err := x.fetchOutputs(ctx); err != nil {
		return nil, err
	}
	x.takeTurn()
	if err = x.account(ctx, r); err != nil {
		x.node.ClearOutputs()
	}
	return r, err
}

// sendUntilComplete sends the step with what a survey finds, and if that proves too
// little, once more with what its preprocessor reads.
func (x *execution) sendUntilComplete(ctx context.Context) error {
	probes, err := x.predict(ctx, x.survey)
	if err != nil {
		return errRunLocally
	}
	for again := false; ; again = true {
		tree := readTree(x.node, probes)
		if !x.MayBeSent(slices.Collect(maps.Values(tree))) {
			return errRunLocally
		}
		if err := x.send(ctx, tree); err != nil {
			return err
		}
		if x.lacked = lacks(x.node, tree, x.report.Accesses); len(x.lacked) == 0 {
			return nil
		}
		if again {
			return errRunLocally
		}
		read, _ := x.preprocess(ctx)
		overlooked := missingFrom(x.node, tree, read)
		if len(overlooked) == 0 {
			return errRunLocally
		}
		x.Workers.remember(x.node, overlooked)
		probes = append(probes, overlooked...)
	}
}

// send runs the step with a tree of inputs, and fetches the report.
func (x *execution) send(ctx context.Context, tree inputTree) error {
	task, err := x.task(tree)
	if err != nil {
		return err
	}
	x.endTurn()
	var packed []byte
	for {
		if x.done, err = x.Workers.Client.Execute(ctx, task); err != nil {
			return err
		}
		if x.done.ExitCode == 0 {
			// The worker is free for the next step, and is seldom needed again.
			x.releaseSlot()
		}
		if reported, _ := x.done.Has(worker.ReportPath); !reported {
			return x.done.Failure(ctx)
		}
		err = x.done.Fetch(ctx, map[string]transfer.Sink{worker.ReportPath: transfer.Into(&packed)}, maxReport/4)
		if err == nil || !x.done.Reused || task.Fresh {
			break
		}
		// Running it again replaces a kept result whose blobs are gone.
		task.Fresh = true
	}
	x.takeTurn()
	if err == nil {
		packed, err = transfer.Decompress(packed, maxReport)
	}
	if err == nil {
		x.report, err = worker.DecodeReport(packed)
	}
	if err == nil && slices.ContainsFunc(x.report.Accesses, func(a action.Access) bool { return !filepath.IsAbs(a.Path) || a.Use&action.Written != 0 }) {
		err = errors.New("its worker's report names paths that it cannot have")
	}
	return err
}

func (x *execution) task(tree inputTree) (*remote.Task, error) {
	self, err := os.Executable()
	program := x.node.Planner.Reader.Look(files.Probe{Path: self, Query: files.Content})
	if err != nil || program.Kind != files.File {
		return nil, errors.New("this program cannot be read, and so cannot be sent")
	}
	planned := plan.Place(x.node.Plans[0], worker.Scratch)
	job := worker.Job{
		Command: action.Command{Path: x.node.Commands[0].Path, Args: planned.Args, Dir: x.node.Dir}, Keep: x.survey.Keep,
		// A jobserver is of no use there, and has another name in every build.
		Env: slices.DeleteFunc(plan.InScratch(x.node.Env.All, worker.Scratch), func(entry string) bool {
			name, _, _ := strings.Cut(entry, "=")
			return strings.HasSuffix(name, "MAKEFLAGS") && !slices.Contains(x.node.Env.Keyed, entry)
		}),
	}
	task := &remote.Task{
		Args: []string{"./" + worker.ProgramPath, worker.Role}, Inputs: tree.addTo(&job, x.survey.Dated),
		Outputs: []string{worker.ReportPath}, Fresh: !x.node.Planner.Settings.Cache, Matched: x.rival.Took,
	}
	task.Inputs = append(task.Inputs,
		remote.Input{Path: worker.ProgramPath, Content: fileContent(program, self), Executable: true},
		remote.Input{Path: worker.JobPath, Content: transfer.ContentOf(job.Encode())})
	for _, file := range planned.Files {
		task.Inputs = append(task.Inputs, remote.Input{Path: worker.Root + file.Path, Content: transfer.ContentOf(file.Content)})
	}
	for _, output := range x.node.Outputs {
		task.Outputs = append(task.Outputs, worker.Root+output.Path)
	}
	return task, nil
}

// fetchOutputs asks for the planned outputs by name, so a result can write no other.
// They wait beside their places until all have come: only then is the standby needless.
func (x *execution) fetchOutputs(ctx context.Context) error {
	sinks, staged := map[string]transfer.Sink{}, map[string]string{}
	defer func() {
		for _, temp := range staged {
			_ = os.Remove(temp)
		}
	}()
	for _, output := range x.node.Outputs {
		written, executable := x.done.Has(worker.Root + output.Path)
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
	if err := x.done.Fetch(ctx, sinks, 0); err != nil {
		return err
	}
	x.rival.Dismiss()
	for path, temp := range staged {
		if err := os.Rename(temp, path); err != nil {
			x.node.ClearOutputs()
			return err
		}
	}
	return nil
}

// account makes of the report what a run here would have left, and has the driver
// account for it.
func (x *execution) account(ctx context.Context, r *footprint.Run) (err error) {
	n := x.node
	if r.Scratch, err = n.Planner.NewScratch(); err != nil {
		return errRunLocally
	}
	defer os.RemoveAll(r.Scratch)
	here := plan.Place(n.Plans[0], r.Scratch)
	kept := slices.Clone(x.report.Kept)
	for i := range kept {
		kept[i].Path = filepath.Join(r.Scratch, filepath.Base(kept[i].Path))
	}
	if plan.WriteFiles(slices.Concat(here.Files, kept)) != nil {
		return errRunLocally
	}
	r.Outcome = &action.Outcome{
		Ran: 1, Output: action.NewOutput(x.report.Printed), Observed: true, Accesses: x.report.Accesses, CPU: x.report.CPU, PeakMemory: x.report.PeakMemory,
	}
	r.Account(ctx, n, 0, here, plan.InScratch(n.Env.All, r.Scratch))
	if r.Uncacheable != "" && x.done.Reused {
		// The server kept what should not have been, such as the time of day.
		return errRunLocally
	}
	there := plan.Place(n.Plans[0], worker.Scratch)
	r.Scratch, r.Prepared = worker.Scratch, there.Files
	r.Action = &action.Action{Commands: []action.Command{{Path: n.Commands[0].Path, Args: there.Args, Dir: n.Dir}}, Env: plan.InScratch(n.Env.All, worker.Scratch)}
	return nil
}
