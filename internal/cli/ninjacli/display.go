package ninjacli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/internal/build"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/cli/progress"
)

// display shows a build as ninja does. It is safe for concurrent use.
type display struct {
	mu        sync.Mutex
	printer   *progress.Printer
	stderr    io.Writer
	verbosity verbosity
	status    *statusLine
	// abort ends the build. A bad format is an error only once it is needed.
	abort func(error)
}

func newDisplay(f *flags, jobs int, abort func(error)) (*display, error) {
	status := &statusLine{window: jobs}
	if f.status != nil {
		if err := status.parseVariables(*f.status); err != nil {
			return nil, fatal("invalid --status: " + err.Error())
		}
	} else if format, ok := os.LookupEnv("NINJA_STATUS"); ok {
		status.parsePlaceholders(format)
	} else {
		status.parsePlaceholders("[%f/%t] ")
	}
	terminal := progress.DetectTerminal(os.Stdout)
	terminal.Smart = terminal.Smart && f.verbosity == normal
	return &display{
		printer:   progress.NewPrinter(os.Stdout, terminal),
		stderr:    os.Stderr,
		verbosity: f.verbosity,
		status:    status,
		abort:     abort,
	}, nil
}

func (d *display) Started(event *schedule.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	defer d.printer.Flush()
	console := event.Job.Traits.Pool == graph.ConsolePool
	if console || d.printer.Smart {
		d.showStatus(event, event.Progress.Started-event.Progress.Finished)
	}
	if console {
		d.printer.LockConsole()
	}
}

func (d *display) Finished(event *schedule.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	defer d.printer.Flush()
	if event.Job.Traits.Pool == graph.ConsolePool {
		d.printer.UnlockConsole()
	} else {
		// The step still counts as running in its own last line.
		d.showStatus(event, event.Progress.Started-event.Progress.Finished+1)
	}
	if code := event.Result.ExitCode; code != 0 {
		failed := fmt.Sprintf("FAILED: [code=%d] ", code)
		if d.printer.Color {
			failed = "\x1b[31m" + failed + "\x1b[0m"
		}
		d.printer.Text(failed + strings.Join(event.Job.Outputs, " ") + " \n" + event.Job.Recipe.Command + "\n")
	}
	if event.Result.Output.Len() > 0 {
		d.printer.Output(event.Result.Output)
	}
}

// Waits does nothing, since ninja has no display for a step that waits.
func (d *display) Waits(*schedule.Job, bool) {}

func (d *display) Ended(schedule.Progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.printer.UnlockConsole()
	d.printer.Text("")
	d.printer.Flush()
}

func (d *display) showStatus(event *schedule.Event, running int) {
	for _, explanation := range event.Explanations {
		d.toStderr("ninja explain: " + explanation)
	}
	if d.verbosity == quiet {
		return
	}
	recipe := &event.Job.Recipe
	description := cmp.Or(recipe.Description, recipe.Command)
	if d.verbosity == verbose {
		description = recipe.Command
	}
	line, err := d.status.render(event.Progress, running, description)
	if err != nil {
		d.abort(err)
		return
	}
	d.printer.Status(line)
}

// say prints a message of the build's.
func (d *display) say(level build.Level, message string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch level {
	case build.Info:
		if d.verbosity != quiet {
			d.printer.Text("ninja: " + message + "\n")
			d.printer.Flush()
		}
	case build.Notice:
		d.toStderr("ninja: " + message)
	case build.Warning:
		d.toStderr("ninja: warning: " + message)
	case build.Problem:
		d.toStderr("ninja: error: " + message)
	}
}

// notify prints a line of Saggar's own.
func (d *display) notify(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.toStderr(line)
}

// toStderr starts a new line first, since both streams may go to one terminal.
func (d *display) toStderr(line string) {
	d.printer.Text("")
	d.printer.Flush()
	_, _ = io.WriteString(d.stderr, line+"\n")
}
