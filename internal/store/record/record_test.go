package record

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/testtool"
)

// write records a finished build, and returns its ID.
func write(home string, b Build, steps ...*Step) string {
	w := Begin(home, b)
	for _, step := range steps {
		step.ID = testtool.Must(w.Add(step))
	}
	return testtool.Must(w.ID(), w.Close(0))
}

func builds(home string) []Build { return slices.Collect(testtool.Must(List(home))) }

func headers(n int) []files.Entry {
	entries := make([]files.Entry, n)
	for i := range entries {
		entries[i].Path = fmt.Sprintf("/home/user/venv/lib/python3/site-packages/torch/include/ATen/ops/%06d.h", i)
		if i%7 == 0 {
			entries[i].Kind, entries[i].Digest = files.File, digest.Of([]byte(entries[i].Path))
		}
	}
	return entries
}

// Steps are drawn by reflection, so a field that the format lacks fails this test.
func TestEveryFieldComesBack(t *testing.T) {
	home := t.TempDir()
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]byte("a/\xe9\x00")), 0, 3), func(b []byte) string { return string(b) })
	sum := rapid.SampledFrom([]digest.Digest{{}, {1}, {31: 2}})
	moment := rapid.Map(rapid.Int64(), func(n int64) time.Time { return time.Unix(0, n) })
	step := rapid.MakeCustom[Step](rapid.MakeConfig{Types: map[reflect.Type]*rapid.Generator[any]{
		reflect.TypeFor[string]():        text.AsAny(),
		reflect.TypeFor[digest.Digest](): sum.AsAny(),
		reflect.TypeFor[time.Time]():     moment.AsAny(),
	}})
	rapid.Check(t, func(t *rapid.T) {
		var want []*Step
		for _, s := range rapid.SliceOfN(step, 1, 3).Draw(t, "steps") {
			again := s
			again.Inputs = slices.Concat(s.Products, s.Inputs[len(s.Inputs)/2:], s.Inputs)
			want = append(want, &s, &again)
		}
		r := testtool.Must(Open(home, write(home, Build{}, want...)))
		if diff := cmp.Diff(want, slices.Collect(r.Steps(Full)), cmpopts.EquateEmpty(), cmpopts.EquateComparable(digest.Digest{})); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestBuildIsSummedUp(t *testing.T) {
	home, dir := t.TempDir(), t.TempDir()
	start := time.Now().Add(-time.Minute)
	w := Begin(home, Build{Args: []string{"ninja", "\xff"}, Dir: dir, Host: "h", Version: "1", Start: start})
	testtool.Must(w.Add(&Step{Result: Cached, Saved: time.Second, Dir: dir, Sources: []string{"a.c", "b.c", "sub/c.c"}}))
	testtool.Must(w.Add(&Step{Result: Failed, Start: start.Add(time.Second), Duration: time.Second}))
	want := []Build{{
		ID: w.ID(), Args: []string{"ninja", "\xff"}, Dir: dir, Host: "h", Version: "1", Start: start, Duration: 2 * time.Second,
		Counts: Counts{Cached: 1, Failed: 1, Saved: time.Second}, SourceDirs: []string{dir, filepath.Join(dir, "sub")},
	}}
	if diff := cmp.Diff(want, builds(home)); diff != "" {
		t.Errorf("as a killed build leaves it: %s", diff)
	}
	testtool.Must(0, w.Close(3))
	got := builds(home)
	want[0].Finished, want[0].ExitCode, want[0].Duration = true, 3, max(got[0].Duration, time.Minute)
	if diff := cmp.Diff(want, got) + cmp.Diff(want[0], testtool.Must(Open(home, w.ID())).Build); diff != "" {
		t.Errorf("finished: %s", diff)
	}
	if size := testtool.Must(Scan(home))[0].Size; w.Growth().Added != size {
		t.Errorf("the writer counted %d bytes, and a scan %d", w.Growth().Added, size)
	}
	if _, err := w.Add(&Step{}); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("Add after Close: %v", err)
	}
}

func TestNothingToDoLeavesNoFile(t *testing.T) {
	home := t.TempDir()
	write(home, Build{})
	if left := testtool.Must(os.ReadDir(home)); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestUnusableHomeIsAnError(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	testtool.Must(0, os.WriteFile(file, nil, 0o600))
	for _, home := range []string{"", file} {
		w := Begin(home, Build{})
		if _, err := w.Add(&Step{}); err == nil || errors.Is(err, disk.ErrNoHome) != (home == "") {
			t.Errorf("%q: %v", home, err)
		}
		testtool.Must(0, w.Close(0))
	}
}

func TestSeveralWritersShareARecord(t *testing.T) {
	home := t.TempDir()
	id := Begin(home, Build{}).ID()
	var outputs sync.Map
	var running sync.WaitGroup
	for process := range 3 {
		w := Begin(home, Build{ID: id})
		defer w.Close(0)
		for n := range 20 {
			running.Go(func() {
				output := fmt.Sprint(process, "/", n)
				outputs.Store(testtool.Must(w.Add(&Step{Outputs: []string{output}, Result: Ran})), output)
			})
		}
	}
	running.Wait()
	if all := builds(home); len(all) != 1 || all[0].Counts.Ran != 60 {
		t.Fatalf("got %+v", all)
	}
	r := testtool.Must(Open(home, id))
	for stepID, output := range outputs.Range {
		if step := r.Step(stepID.(string)); step == nil || step.Outputs[0] != output {
			t.Errorf("step %s is %+v, want %s", stepID, step, output)
		}
	}
}

func TestDamageLosesOnlyLaterSteps(t *testing.T) {
	home := t.TempDir()
	var want []*Step
	for i := range 4 {
		want = append(want, &Step{Outputs: []string{fmt.Sprint(i)}, Result: Ran, Inputs: headers(i + 1)})
	}
	id := write(home, Build{}, want...)
	path := partPath(home, id, 0)
	survivors := map[int]bool{}
	for spoiled := range testtool.Damaged(testtool.Must(os.ReadFile(path))) {
		testtool.Must(0, os.WriteFile(path, spoiled, 0o600))
		r, err := Open(home, id)
		if listed := len(builds(home)) == 1; listed != (err == nil) {
			t.Fatalf("listed is %v, but Open says %v", listed, err)
		}
		if err != nil {
			continue
		}
		got := slices.Collect(r.Steps(Full))
		if diff := cmp.Diff(want[:len(got)], got, cmpopts.EquateEmpty()); diff != "" || r.Finished && !r.Torn {
			t.Fatalf("finished %v, torn %v: %s", r.Finished, r.Torn, diff)
		}
		survivors[len(got)] = true
	}
	if len(survivors) != len(want)+1 {
		t.Errorf("only these numbers of steps survived: %v", survivors)
	}
}

func TestSharedInputsAreStoredOnce(t *testing.T) {
	home, shared := t.TempDir(), headers(5000)
	var steps []*Step
	for i := range 50 {
		steps = append(steps, &Step{Inputs: slices.Insert(slices.Clone(shared), i*100, files.Entry{Probe: files.Probe{Path: fmt.Sprint(i)}})})
	}
	size := func(steps ...*Step) int64 {
		return testtool.Must(os.Stat(partPath(home, write(home, Build{}, steps...), 0))).Size()
	}
	if one, all := size(steps[0]), size(steps...); all-one > 100*50 {
		t.Errorf("one step takes %d bytes, and 50 take %d", one, all)
	}
}

func TestTablesAreForgottenWithoutLoss(t *testing.T) {
	home, many := t.TempDir(), headers(maxKnownEntries+1)
	want := []*Step{{Rule: "r", Inputs: many, Command: strings.Repeat("x", maxKnownStringBytes+1)}, {Rule: "r", Inputs: many[5:9]}}
	got := slices.Collect(testtool.Must(Open(home, write(home, Build{}, want...))).Steps(Full))
	for i, step := range want {
		if got[i].Rule != "r" || got[i].Command != step.Command || !slices.Equal(got[i].Inputs, step.Inputs) {
			t.Errorf("step %d differs", i)
		}
	}
}

func TestLongOutputKeepsItsEnds(t *testing.T) {
	home := t.TempDir()
	step := &Step{Output: []byte("first" + strings.Repeat(".", 3*maxOutput) + "last")}
	got := testtool.Must(Open(home, write(home, Build{}, step))).Step(step.ID).Output
	if !bytes.HasPrefix(got, []byte("first")) || !bytes.HasSuffix(got, []byte("last")) ||
		!bytes.Contains(got, []byte("not on record")) || len(got) > maxOutput+100 {
		t.Errorf("got %d bytes", len(got))
	}
}

func BenchmarkAddOpaque(b *testing.B) {
	w := Begin(b.TempDir(), Build{})
	defer w.Close(0)
	env := []string{"PATH=/usr/local/bin:/usr/bin:/bin", "PWD=/home/user/build", "LANG=C.UTF-8", "CC=gcc", "VIRTUAL_ENV=/home/user/venv"}
	flags := strings.Repeat(" -I/home/user/project/include -DNAME=value", 20)
	n := 0
	for b.Loop() {
		n++
		output := fmt.Sprintf("obj/%d/%d.o", n/100, n)
		command := "touch " + output + flags
		testtool.Must(w.Add(&Step{
			Outputs: []string{output}, Sources: []string{output + ".c"}, Command: command, Dir: "/home/user/build", Env: env, Result: Ran,
			Commands: []Command{{Path: "/bin/sh", Args: []string{"/bin/sh", "-c", command}}}, Opaque: "no driver knows touch", Reason: output + " is missing",
		}))
	}
}

func BenchmarkAddTorchCompile(b *testing.B) {
	home, inputs := b.TempDir(), headers(35000)
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			write(home, Build{}, &Step{Inputs: inputs})
		}
	})
	b.Run("later", func(b *testing.B) {
		w := Begin(home, Build{})
		defer w.Close(0)
		for b.Loop() {
			testtool.Must(w.Add(&Step{Inputs: inputs}))
		}
	})
}
