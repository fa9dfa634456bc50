package ninjacli

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/graph"
	"github.com/saggar-build/saggar/internal/schedule"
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

func TestElide(t *testing.T) {
	for _, c := range []struct {
		line  string
		width int
		want  string
	}{
		{"0123456789", 10, "0123456789"},
		{"0123456789", 8, "01...789"},
		{"0123456789", 2, ".."},
		{"éééééééé", 6, "é...éé"},
		{"\x1b[1m0123\x1b[0m", 4, "\x1b[1m0123\x1b[0m"},
		{"0123\x1b[1;31m456789\x1b[0m", 7, "01...\x1b[1;31m89\x1b[0m"},
	} {
		if got := elide(c.line, c.width); got != c.want {
			t.Errorf("%q in %d: got %q, want %q", c.line, c.width, got, c.want)
		}
	}
}

func TestStrippingDoesNotDependOnChunks(t *testing.T) {
	const colored, plain = "a\x1b[1;31mb\x1b[K\x1bc\x1b\x1b[0m[d\x1b[3", "abc[d"
	rapid.Check(t, func(t *rapid.T) {
		var got strings.Builder
		stripper := &escapeStripper{w: &got}
		for rest := colored; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "chunk")
			_, _ = stripper.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		if got.String() != plain {
			t.Fatalf("got %q", got.String())
		}
	})
}

func TestConsoleStepHoldsOthersBack(t *testing.T) {
	var screen strings.Builder
	d := &display{printer: newPrinter(&screen, terminal{smart: true, color: true, width: func() int { return 80 }}), status: &statusLine{}}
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
