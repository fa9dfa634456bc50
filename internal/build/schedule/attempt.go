package schedule

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/ninjalog"
	"github.com/saggar-build/saggar/internal/exec/action"
)

// clockName is the file, beside the logs, that is touched to read the file
// system's clock, which over a network is not ours. The name is ninja's.
const clockName = ".ninja_lock"

// attempt is one run of a step. Its own goroutine does all the work on files
// around the command, so that the scheduler's stays free to start other steps.
type attempt struct {
	// editedInputs is what Tracker.Finished returned.
	editedInputs bool
	Event
	turn *turn
	slot Slot
	// began is the file system's time before the command, or ninjalog.Missing.
	began int64
	// modTimes are the outputs' afterwards, where something depends on them.
	modTimes   []int64
	discovered []string
	// err is a fault that stops the build.
	err error
}

func (a *attempt) run(ctx context.Context, options *Options, clock string) {
	defer func() {
		a.Start = a.Start.Add(a.slot.waited)
		a.Duration = time.Since(a.Start)
	}()
	defer a.turn.end()
	a.err = a.prepare()
	a.turn.take(ctx)
	if a.err != nil {
		return
	}
	if os.WriteFile(clock, nil, 0o666) == nil {
		a.began, _ = ninjalog.ModTime(clock)
	}
	a.Result = options.Runner.Run(ctx, a.Job)
	// A command that is told to stop may well exit 0, with its work half done.
	if ctx.Err() != nil || a.Result.ExitCode == ExitInterrupted {
		a.Result.Interrupted = true
	}
	if a.Result.Interrupted {
		return
	}
	if err := a.discover(options.KeepDepfiles); err != nil && a.Result.ExitCode == 0 {
		a.fail(err)
	}
	if a.Result.ExitCode != 0 {
		return
	}
	if path := a.Job.Recipe.ResponseFile; path != "" && !options.KeepResponseFiles {
		_ = os.Remove(path)
	}
	a.err = a.statOutputs()
}

func (a *attempt) prepare() error {
	recipe := &a.Job.Recipe
	made := "."
	makeFolder := func(path string) error {
		// Not filepath.Dir, which would resolve ".." without regard to symlinks.
		folder, _ := filepath.Split(path)
		if folder == "" || folder == made {
			return nil
		}
		made = folder
		return os.MkdirAll(folder, 0o777)
	}
	for _, output := range a.Job.Outputs {
		if err := makeFolder(output); err != nil {
			return err
		}
	}
	if err := errors.Join(makeFolder(recipe.Depfile), makeFolder(recipe.ResponseFile)); err != nil || recipe.ResponseFile == "" {
		return err
	}
	return os.WriteFile(recipe.ResponseFile, []byte(recipe.ResponseContent), 0o666)
}

// discover runs after a failure too, so that what is shown has no includes in it.
func (a *attempt) discover(keepDepfile bool) (err error) {
	switch a.Job.Traits.Deps {
	case graph.GCCDeps:
		a.discovered, err = consumeDepfile(a.Job.Recipe.Depfile, keepDepfile)
	case graph.MSVCDeps:
		a.discovered, a.Result.Output, err = SplitIncludes(a.Result.Output, a.Job.Recipe.IncludePrefix)
	case graph.NoDeps:
	}
	return err
}

func (a *attempt) fail(cause error) {
	message := cause.Error()
	if a.Result.Output.Len() > 0 {
		message = "\n" + message
	}
	// The runner's text may be shared, as a cache's is, so it is not appended to.
	output := new(action.Output)
	_, _ = a.Result.Output.WriteTo(output)
	_, _ = io.WriteString(output, message)
	a.Result.Output.Close()
	a.Result.Output, a.Result.ExitCode = output, 1
}

// logsOutputTime reports whether the log gets the outputs' time and not the
// command's start, which is what catches an input edited during the command. A
// generator may write its own inputs.
func (a *attempt) logsOutputTime() bool {
	return a.Job.Traits.Restat || a.Job.Traits.Generator || a.editedInputs || a.began == ninjalog.Missing
}

func (a *attempt) statOutputs() (err error) {
	if !a.logsOutputTime() && a.Job.Traits.Deps == graph.NoDeps {
		return nil
	}
	a.modTimes = make([]int64, len(a.Job.Outputs))
	for i, output := range a.Job.Outputs {
		if a.modTimes[i], err = ninjalog.ModTime(output); err != nil {
			return err
		}
	}
	return nil
}
