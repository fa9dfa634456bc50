package report

import (
	"fmt"
	"io"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/internal/inspect/diagnose"
	"github.com/saggar-build/saggar/internal/store/record"
)

var began = time.Date(2026, 3, 1, 9, 30, 0, 0, time.UTC)

const project = "/src/app"

func entries(paths ...string) (list []files.Entry) {
	for _, path := range paths {
		if path[0] != '/' {
			path = project + "/" + path
		}
		list = append(list, files.Entry{Probe: files.Probe{Path: filepath.FromSlash(path), Query: files.Content}, Kind: files.File})
	}
	return list
}

// step is a compile that ran from start for some seconds, with 100M of memory.
func step(output string, start, seconds float64, inputs ...string) *record.Step {
	return &record.Step{
		Outputs: []string{output}, Sources: inputs[:1], Dir: filepath.FromSlash(project), Command: "c++ -c " + inputs[0] + " -o " + output,
		Kind: driver.Compile, Result: record.Ran, Inputs: entries(inputs...), Products: entries(output), PeakMemory: 100 << 20,
		Start: began.Add(time.Duration(start * float64(time.Second))), Duration: time.Duration(seconds * float64(time.Second)),
	}
}

func recorded(t testing.TB, write func(*record.Writer)) (*record.Record, []diagnose.Failure) {
	home := t.TempDir()
	w := record.Begin(home, record.Build{Args: []string{"saggar", "build"}, Dir: filepath.FromSlash(project), Start: began})
	// Left unfinished, the build lasts until the end of its last step.
	t.Cleanup(func() { _ = w.Close(0) })
	w.Keep()
	write(w)
	r := testtool.Must(record.Open(home, w.ID()))
	return r, diagnose.Build(t.Context(), config.Settings{Home: home}, r)
}

func adding(steps []*record.Step) func(*record.Writer) {
	return func(w *record.Writer) {
		for _, s := range steps {
			testtool.Must(w.Add(s))
		}
	}
}

func reportOf(t testing.TB, write func(*record.Writer)) *Report { return New(recorded(t, write)) }

func reported(t testing.TB, steps ...*record.Step) *Report { return reportOf(t, adding(steps)) }

// small has a critical path that does not hold the longest step.
func small() []*record.Step {
	cached, link := step("c.o", 3, 1, "c.cc", "common.h"), step("app", 8, 2, "a.o", "b.o", "c.o")
	cached.Result, cached.Saved, link.Kind = record.Cached, 9*time.Second, driver.Link
	return []*record.Step{
		step("gen.h", 0, 3, "gen.txt"),
		step("a.o", 0, 6, "a.cc", "common.h", "/usr/include/c++/12/vector", "/usr/include/c++/12/bits/stl_vector.h", "/usr/lib/libc.so"),
		cached, step("b.o", 4, 4, "b.cc", "gen.h"), link,
	}
}

// large is 10,000 steps in 32 lanes.
func large() (steps []*record.Step) {
	var free [32]float64
	for i := range 10_000 {
		seconds := 0.2 + float64(i*7919%997)/250
		s := step(fmt.Sprintf("obj/part%d/file%d.o", i/100, i), free[i%32], seconds, fmt.Sprintf("file%d.cc", i), fmt.Sprintf("part%d.h", i/100))
		s.Output = fmt.Appendf(nil, "file%d.cc:1:1: warning: unused variable 'v%d_'\n", i, i)
		steps, free[i%32] = append(steps, s), free[i%32]+seconds+0.001
	}
	return steps
}

func TestAnalysis(t *testing.T) {
	r := reported(t, small()...)
	var lanes []int
	for _, s := range r.Steps {
		lanes = append(lanes, s.Lane)
	}
	const unit = 100 << 20
	for _, c := range []struct{ want, got any }{
		{[]int{0, 1, 0, 0, 0}, lanes},
		{[]int{0, 3, 4}, r.CriticalPath},
		{[]Sample{{0, 2 * unit}, {3, unit}, {4, 2 * unit}, {6, unit}, {8, unit}, {10, 0}}, r.Memory},
		{[]Header{
			{Path: "common.h", Files: 1, Steps: 2, Seconds: 16},
			{Path: filepath.FromSlash("/usr/include/c++"), Installed: true, Files: 2, Steps: 1, Seconds: 6},
			{Path: "gen.h", Files: 1, Steps: 1, Seconds: 4},
		}, r.Headers},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Error(diff)
		}
	}
}

func BenchmarkPage(b *testing.B) {
	r, _ := recorded(b, adding(large()))
	for b.Loop() {
		if err := New(r, nil).WritePage(io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}
