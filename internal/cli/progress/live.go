// Package progress shows builds on a terminal, or as plain lines when piped.
package progress

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/schedule"
)

const (
	refresh = 100 * time.Millisecond
	// shownSteps is how many running steps are listed, the oldest first.
	shownSteps = 8
	barWidth   = 20
)

// The styles, as the parameters of a colour sequence.
const (
	bold  = "1"
	faint = "2"
	red   = "1;31"
	green = "32"
)

// Live is the display of `saggar build`. On a terminal it keeps a panel of the
// running steps below all that is printed. It is safe for concurrent use.
type Live struct {
	mu      sync.Mutex
	printer *Printer
	verbose bool
	began   time.Time

	progress schedule.Progress
	// done adds up the runs that have ended; regeneration makes more than one.
	done    schedule.Progress
	running []runningStep
	// waiting counts the steps that have started, but are not running.
	waiting int
	// panel is the number of lines that the panel takes on the screen now.
	panel int
	// timer is set while a redraw is due.
	timer *time.Timer
}

type runningStep struct {
	job   *schedule.Job
	since time.Time
}

// NewLive returns a display. If verbose, it prints each step's whole command.
func NewLive(w io.Writer, terminal Terminal, verbose bool) *Live {
	return &Live{printer: NewPrinter(w, terminal), verbose: verbose, began: time.Now()}
}

// Started implements schedule.Observer.
func (l *Live) Started(event *schedule.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.progress = event.Progress
	l.running = append(l.running, runningStep{event.Job, event.Start})
	if event.Job.Traits.Pool == graph.ConsolePool {
		l.print(l.stepLine(event))
		l.printer.LockConsole()
	}
	l.scheduleRedraw()
}

// Waits implements schedule.Observer.
func (l *Live) Waits(job *schedule.Job, waits bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if waits {
		l.removeRunning(job)
		l.waiting++
	} else {
		l.running = append(l.running, runningStep{job, time.Now()})
		l.waiting--
	}
}

func (l *Live) removeRunning(job *schedule.Job) {
	l.running = slices.DeleteFunc(l.running, func(step runningStep) bool { return step.job == job })
}

// Finished implements schedule.Observer.
func (l *Live) Finished(event *schedule.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.progress = event.Progress
	l.removeRunning(event.Job)
	result := event.Result
	switch {
	case event.Job.Traits.Pool == graph.ConsolePool:
		l.printer.UnlockConsole()
	case !l.printer.Smart || l.verbose || result.ExitCode == 0 && result.Output.Len() > 0:
		l.print(l.stepLine(event))
	}
	if result.ExitCode != 0 {
		l.print(l.style(red, "FAILED: ") + strings.Join(event.Job.Outputs, " ") + "\n" + event.Job.Recipe.Command)
	}
	if result.Output.Len() > 0 {
		l.erase()
		l.printer.Output(result.Output)
		l.printer.Text("")
	}
	l.printer.Flush()
}

// Ended implements schedule.Observer.
func (l *Live) Ended(progress schedule.Progress) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.done.Finished += progress.Finished
	l.done.Cached += progress.Cached
	l.done.Failed += progress.Failed
	l.done.Saved += progress.Saved
	l.running = nil
	l.printer.UnlockConsole()
	l.erase()
	l.printer.Flush()
}

// Say prints a line above the panel.
func (l *Live) Say(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.print(line)
}

// Close prints the last line: what ran, what was cached, and what that saved. reuse
// explains the steps that began since a time.
func (l *Live) Close(dryRun bool, reuse func(since time.Time) string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if dryRun {
		l.print(fmt.Sprintf("%s %d out of date", l.style(bold, "saggar:"), l.done.Finished))
		return
	}
	done := l.done
	tally := Summary{Ran: done.Finished - done.Cached - done.Failed, Cached: done.Cached, Failed: done.Failed, Took: time.Since(l.began), Saved: done.Saved}
	if tally.Ran > 0 {
		tally.Reuse = reuse(l.began)
	}
	l.print(l.style(bold, "saggar:") + " " + tally.text(func(failed string) string { return l.style(red, failed) }))
}

func (l *Live) print(line string) {
	l.erase()
	l.printer.Text(line + "\n")
	l.printer.Flush()
}

func (l *Live) stepLine(event *schedule.Event) string {
	text := event.Job.Recipe.Command
	if !l.verbose {
		text = event.Job.Label()
	}
	if event.Result.Cached {
		text += l.style(green, " (cached)")
	}
	return fmt.Sprintf("[%d/%d] %s", event.Progress.Finished, event.Progress.Total, text)
}

func (l *Live) style(style, text string) string {
	if !l.printer.Color {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (l *Live) erase() {
	if l.panel > 0 {
		fmt.Fprintf(l.printer.out, "\x1b[%dF\x1b[J", l.panel)
		l.panel = 0
	}
}

// scheduleRedraw draws by the clock and not by events, so that ages advance and
// a build of quick steps is not held up by the terminal.
func (l *Live) scheduleRedraw() {
	if l.timer != nil || !l.printer.Smart {
		return
	}
	l.timer = time.AfterFunc(refresh, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.timer = nil; len(l.running)+l.waiting > 0 {
			l.draw()
			l.scheduleRedraw()
		}
	})
}

func (l *Live) draw() {
	if l.printer.held != nil {
		return
	}
	p := l.progress
	filled := barWidth * p.Finished / max(p.Total, 1)
	lines := []string{fmt.Sprintf("[%s%s] %d/%d, %d cached, %s", l.style(green, strings.Repeat("=", filled)),
		strings.Repeat(" ", barWidth-filled), p.Finished, p.Total, p.Cached, age(l.began))}
	for _, step := range l.running[:min(len(l.running), shownSteps)] {
		lines = append(lines, l.style(faint, fmt.Sprintf("%7s  ", age(step.since)))+step.job.Label())
	}
	if hidden := len(l.running) - shownSteps; hidden > 0 {
		lines = append(lines, l.style(faint, fmt.Sprintf("         and %d more", hidden)))
	}
	if l.waiting > 0 {
		lines = append(lines, l.style(faint, fmt.Sprintf("         %d waiting", l.waiting)))
	}
	l.erase()
	for _, line := range lines {
		// Wrapping is off as well, since a character may be wider than one cell,
		// and a wrapped line would not be erased.
		l.printer.Text("\x1b[?7l" + elide(line, cmp.Or(l.printer.Width(), 80)) + "\x1b[?7h\n")
	}
	l.panel = len(lines)
	l.printer.Flush()
}

func age(since time.Time) string { return time.Since(since).Truncate(time.Second).String() }
