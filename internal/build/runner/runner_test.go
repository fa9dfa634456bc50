package runner_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/runner"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/internal/exec/sandbox"
	"github.com/saggar-build/saggar/internal/frontend/ninja"
	"github.com/saggar-build/saggar/internal/store/record"
)

// machine is an executor on which every command writes a.o, and prints to both streams.
// Its folder and its environment are not the test's own.
type machine struct {
	t         *testing.T
	home, dir string
	ran       []*action.Action
	// probed counts the questions about the sandbox.
	probed   int
	exitCode int
}

func newMachine(t *testing.T) *machine {
	m := &machine{t: t, home: t.TempDir(), dir: testtool.Must(filepath.EvalSymlinks(t.TempDir()))}
	m.write("a.c", "int a;")
	return m
}

func (m *machine) write(name, text string) {
	if err := os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o666); err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) Execute(_ context.Context, a *action.Action) (*action.Outcome, error) {
	m.ran = append(m.ran, a)
	m.write("a.o", "object")
	outcome := &action.Outcome{Ran: 1, ExitCode: m.exitCode, Observed: a.Observe, Output: action.NewOutput([]byte("error"))}
	outcome.Accesses = []action.Access{{Path: filepath.Join(m.dir, "a.c"), Use: action.Read, Found: true}}
	_, err := outcome.Output.Stdout().Write([]byte("output"))
	return outcome, err
}

func (m *machine) Features() sandbox.Features {
	m.probed++
	return sandbox.Features{}
}

func (*machine) Close() {}

func (m *machine) start(env ...string) *runner.Session {
	return runner.Start(runner.Options{
		Settings: config.Settings{Home: m.home, Cache: true, Observe: true, Hermetic: config.HermeticOn, Precompile: config.PrecompileOff},
		Process:  runner.Process{Dir: m.dir, Environ: func() []string { return env }},
		Executor: m, Notify: func(line string) { m.t.Log(line) },
	})
}

// compile returns the step, and what it printed to each stream.
func (m *machine) compile() (*record.Step, [2]string) {
	session := m.start("PATH=/usr/bin:/bin", "OTHER=1")
	defer session.Finish(0)
	command := testtool.Must(session.OpenCommand(m.t.Context(), []string{testtool.Need(m.t, "gcc"), "-c", "a.c"}))
	step, output, err := command.Run(m.t.Context(), action.Streams{Apart: true})
	var stdout, stderr strings.Builder
	if err = errors.Join(err, output.Split(&stdout, &stderr)); err != nil {
		m.t.Fatal(err)
	}
	return step, [2]string{stdout.String(), stderr.String()}
}

func TestAStepHasTheSessionsFolderAndEnvironment(t *testing.T) {
	m := newMachine(t)
	m.write("build.ninja", "rule r\n  command = tool\n  pool = console\nbuild a.o: r\n")
	g := testtool.Must(ninja.Load(filepath.Join(m.dir, "build.ninja"), ninja.Options{}))
	session := m.start("ONLY=this", "SAGGAR_REMOTE_HEADERS=key=token")
	defer session.Finish(0)
	folder := testtool.Must(session.Open(g))
	defer folder.Close()
	m.exitCode = 3
	result := folder.Run(t.Context(), &schedule.Job{Outputs: []string{"a.o"}, Traits: *g.Traits(0), Recipe: graph.Recipe{Command: "tool"}})
	if a := m.ran[0]; result.ExitCode != 3 || a.Commands[0].Dir != m.dir || !slices.Equal(a.Env, []string{"ONLY=this"}) || !a.Console {
		t.Errorf("it ran as %+v, with the result %+v", a, result)
	}
	if failed := testtool.Must(session.Record()).LastFailure(); failed == nil || failed.Dir != m.dir || failed.Opaque == "" {
		t.Errorf("the record has %+v", failed)
	}
}

func TestACommandsHitKeepsItsStreamsAndStartsNothing(t *testing.T) {
	m := newMachine(t)
	if step, _ := m.compile(); step.Result != record.Ran || step.Uncached != "" || !m.ran[0].Streams.Apart || slices.Contains(m.ran[0].Env, "OTHER=1") {
		t.Fatalf("the step is %+v, and ran as %+v", step, m.ran)
	}
	m.ran, m.probed = nil, 0
	if step, printed := m.compile(); step.Result != record.Cached || printed != [2]string{"output", "error"} || len(m.ran)+m.probed > 0 {
		t.Errorf("the step %s and printed %q, after %d runs and %d probes", step.Result, printed, len(m.ran), m.probed)
	}
}

func TestWhatIsNoStepIsLeftToTheCaller(t *testing.T) {
	m, gcc := newMachine(t), testtool.Need(t, "gcc")
	session := m.start("PATH=/usr/bin:/bin")
	defer session.Finish(0)
	for _, line := range []string{"--version", "-E a.c", "-E a.c -o a.i", "-c a.c -o absent/a.o", "-c a.c -o .", "-c a.c a.c"} {
		_, err := session.OpenCommand(t.Context(), append([]string{gcc}, strings.Fields(line)...))
		if _, opaque := errors.AsType[*plan.Opaque](err); !opaque && !errors.Is(err, runner.ErrNoStep) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}
