package diagnose

import (
	"fmt"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/internal/store/record"
)

func compile(n int, output string) *record.Step {
	return &record.Step{
		ID: fmt.Sprint("build.", n), Outputs: []string{fmt.Sprintf("%d.o", n)}, Sources: []string{"src/a.cc"}, Dir: "/p", ExitCode: 1,
		Commands: []record.Command{{Dir: "/p"}}, Tools: []record.Tool{{Driver: "gcc"}}, Output: []byte(output),
	}
}

func TestSummaryIsShortAndCountsSharedErrors(t *testing.T) {
	var steps []*record.Step
	for n := range 100 {
		output := fmt.Sprintf("src/%d.cc:1:1: error: mistake %[1]d\n", n)
		if n%2 == 0 {
			output = "src/a.cc:1:1: warning: harmless\n" + []string{"inc", "src/../inc"}[n/2%2] + "/a.h:3:4: error: shared\n"
		}
		steps = append(steps, compile(n, output))
	}
	want := `saggar: 0.o failed with exit code 1
  inc/a.h:3:4: error: shared
  the same error in 50 steps: 0.o, 2.o, 4.o and 47 more
  also:   1.o: src/1.cc:1:1: error: mistake 1
  also:   3.o: src/3.cc:1:1: error: mistake 3
  also:   5.o: src/5.cc:1:1: error: mistake 5
  also:   47 more; saggar show lists the failed steps
  replay: saggar replay build.0
`
	if got := Summary(explainAll(t, steps...)); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestOwnFrameSkipsInstalledHeaders(t *testing.T) {
	f := explain(t, compile(1, `In file included from /venv/site-packages/torch/all.h:2,
                 from /home/me/.pyenv/include/python3.11/Python.h:5,
                 from /p/inc/mine.h:7,
                 from src/a.cc:1:
/usr/include/c++/12/vector:9:1: error: no
`))
	if f.Own.File != "/p/inc/mine.h" || f.Own.Line != 7 {
		t.Errorf("the own frame is %+v", f.Own)
	}
}

func TestErrorInADefinitionOnTheCommandLineHasAPlace(t *testing.T) {
	f := explain(t, compile(1, `<command-line>: error: expected ')' before '-' token
/venv/site-packages/torch/all.h:4:5: note: in expansion of macro 'NAME'
`))
	if f.Own.File != "/venv/site-packages/torch/all.h" || f.Own.Line != 4 {
		t.Errorf("the frame is %+v", f.Own)
	}
}

func TestSummaryNamesSaggarOnce(t *testing.T) {
	got := Summary([]Failure{explain(t, compile(1, "saggar: cannot run cc\n"))})
	if !strings.HasPrefix(got, "saggar: 1.o failed with exit code 1\n  cannot run cc\n") {
		t.Errorf("the summary is %q", got)
	}
}

func TestSummaryKeepsOutputFromTheTerminal(t *testing.T) {
	got := Summary([]Failure{explain(t, compile(1, "\x1b]0;title\a\xff"+strings.Repeat("x", 1<<20)))})
	if strings.ContainsAny(got, "\x1b\a") || len(got) > 1000 {
		t.Errorf("the summary is %q", got[:min(len(got), 1000)])
	}
}

func TestSummaryDropsLinksFromOutputThatNoDriverReads(t *testing.T) {
	got := Summary([]Failure{explain(t, compile(1, "see \x1b]8;;https://example.org/\athe manual\x1b]8;;\a\r\n"))})
	if !strings.Contains(got, "  see the manual\n") {
		t.Errorf("the summary is %q", got)
	}
}
