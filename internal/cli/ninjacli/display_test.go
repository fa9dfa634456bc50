package ninjacli

import (
	"strings"
	"testing"
	"time"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/cli/progress"
	"github.com/saggar-build/saggar/internal/exec/action"
)

func TestStatusFormats(t *testing.T) {
	progress := schedule.Progress{Total: 8, Started: 5, Finished: 2, Elapsed: 4 * time.Second}
	for format, want := range map[string]string{
		"%s %t %r %u %f %% ":                "5 8 3 3 2 % CC",
		"%o %c %p %P ":                      "0.5 ?  25%   0% CC",
		"%e %w %E %W ":                      "4.000 00:04 ? ? CC",
		"%z":                                "unknown placeholder '%z' in $NINJA_STATUS",
		"%":                                 "unknown placeholder '%' in $NINJA_STATUS",
		"$finished/${total}$ $$$:%f":        "2/8 $:%f",
		"$description $remaining.$progress": "CC 3. 25%",
		"$nope":                             "unknown variable 'nope' in --status format",
		"$!":                                "bad $-escape (literal $ must be written as $$)",
	} {
		var status statusLine
		var got string
		var err error
		if format[0] == '$' {
			err = status.parseVariables(format)
		} else {
			status.parsePlaceholders(format)
		}
		if err == nil {
			got, err = status.render(progress, 3, "CC")
		}
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", format, got, want)
		}
	}
}

func TestCurrentRate(t *testing.T) {
	status := statusLine{window: 2}
	var got []string
	for finished, elapsed := range []time.Duration{1, 2, 6} {
		got = append(got, status.currentRate(schedule.Progress{Finished: finished, Elapsed: elapsed * time.Second}))
	}
	if got := strings.Join(got, " "); got != "? 2.0 0.5" {
		t.Errorf("got %q", got)
	}
}

func TestConsoleStepHoldsOthersBack(t *testing.T) {
	var screen strings.Builder
	d := &display{printer: progress.NewPrinter(&screen, progress.Terminal{Smart: true, Color: true, Width: func() int { return 80 }}), status: &statusLine{}}
	d.status.parsePlaceholders("")
	event := func(command string, pool graph.PoolID, output string) *schedule.Event {
		return &schedule.Event{
			Job:    &schedule.Job{Recipe: graph.Recipe{Command: command}, Traits: graph.Traits{Pool: pool}},
			Result: schedule.Result{Output: action.NewOutput([]byte(output))},
		}
	}
	console := event("console", graph.ConsolePool, "")
	d.Started(console)
	d.Finished(event("loud", graph.DefaultPool, "warning"))
	d.Finished(event("silent", graph.DefaultPool, ""))
	screen.WriteString("own output\n")
	d.Finished(console)
	d.Ended(schedule.Progress{})
	if got, want := screen.String(), "\rconsole\x1b[K\nown output\nloud\nwarning\n\rsilent\x1b[K\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
