package record

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

// past records builds in folders below one root, a second apart.
type past struct {
	home, root string
	clock      time.Time
}

func newPast(t *testing.T) *past {
	return &past{home: t.TempDir(), root: t.TempDir(), clock: time.Now().Add(-time.Hour)}
}

// build takes steps as "OUTPUT SOURCE…", and a ! in front for one that failed.
func (p *past) build(dir string, specs ...string) (id string) {
	p.clock = p.clock.Add(time.Second)
	dir = filepath.Join(p.root, dir)
	var steps []*Step
	for _, spec := range specs {
		result := Ran
		if spec[0] == '!' {
			result, spec = Failed, spec[1:]
		}
		paths := strings.Fields(spec)
		steps = append(steps, &Step{Dir: dir, Outputs: paths[:1], Sources: paths[1:], Result: result, Start: p.clock})
	}
	return write(p.home, Build{Dir: dir, Start: p.clock}, steps...)
}

func (p *past) from(dir string) *History {
	return testtool.Must(OpenHistory(p.home, filepath.Join(p.root, dir)))
}

func TestFind(t *testing.T) {
	p := newPast(t)
	first := p.build("proj/out", "obj/a.o ../src/a.c", "obj/b.o ../src/b.c ../src/a.c", "app obj/a.o obj/b.o")
	relink := p.build("proj/out", "app obj/a.o obj/b.o")
	jit := p.build("jit", "ext.o ../proj/src/ext.cpp")
	other := p.build("other", "obj/a.o a.c", "!x.o x.c", "x2.o x.c")
	for _, c := range []struct{ dir, name, want string }{
		{"proj/out", "obj/a.o", first + ".1"},
		{"proj/out", "app", relink + ".1"},
		{"proj", "./out/obj/b.o", first + ".2"},
		{"proj", "obj/a.o", first + ".1"},
		{"proj", "a.o", first + ".1"},
		{"proj", "src/a.c", first + ".1"},
		{"proj/src", "ext.o", jit + ".1"},
		{"other", "obj/a.o", other + ".1"},
		{"other", "x.c", other + ".2"},
		{"other", "b.o", first + ".2"},
		{"other", filepath.Join(p.root, "proj", "out", "obj", "a.o"), first + ".1"},
		{"other", first + ".3", first + ".3"},
	} {
		if _, step, err := p.from(c.dir).Find(c.name); err != nil || step.ID != c.want {
			t.Errorf("%s in %s: got %+v, %v; want %s", c.name, c.dir, step, err, c.want)
		}
	}
	if r, step, err := p.from("other").Find(jit); err != nil || r.ID != jit || step != nil {
		t.Errorf("a build's ID: got %v, %v", step, err)
	}
	for name, want := range map[string]string{"ap": `did you mean "app"?`, first + ".9": "no step", first + ".-1": "no step", "..": "no step"} {
		if _, _, err := p.from("proj").Find(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if got := p.from("proj").Names("a", 9); !slices.Equal(got, []string{"a.c", "a.o", "app"}) {
		t.Errorf("names are %q", got)
	}
}

func TestLatest(t *testing.T) {
	p := newPast(t)
	if _, err := p.from("proj").Latest(); err == nil {
		t.Error("an empty home has a latest build")
	}
	outer := Begin(p.home, Build{Dir: filepath.Join(p.root, "proj"), Start: p.clock})
	testtool.Must(outer.Add(&Step{}))
	check := p.build("proj/check", "a.o a.c")
	testtool.Must(0, outer.Close(0))
	last := p.build("project", "a.o a.c")
	write(p.home, Build{Dir: filepath.Join(p.root, "proj"), Start: time.Now().Add(time.Hour)}, &Step{})
	want := map[string]string{"proj": outer.ID(), "proj/check": check, "elsewhere": last}
	if runtime.GOOS != "windows" {
		testtool.Must(0, os.Mkdir(filepath.Join(p.root, "proj"), 0o700))
		testtool.Must(0, os.Symlink("proj", filepath.Join(p.root, "link")))
		want["link"] = outer.ID()
	}
	for dir, id := range want {
		if got := testtool.Must(p.from(dir).Latest()).ID; got != id {
			t.Errorf("in %s: got %s, want %s", dir, got, id)
		}
	}
}

func TestPrevious(t *testing.T) {
	p := newPast(t)
	first := p.build("proj", "a.o a.c")
	p.build("unrelated", "a.o a.c")
	failed := p.build("proj", "!a.o a.c")
	mended := p.build("proj", "a.o a.c")
	moved := p.build("temp", "a.o ../proj/a.c")
	h := p.from("proj")
	for id, want := range map[string]string{first: "", failed: first, mended: first, moved: ""} {
		r := testtool.Must(Open(p.home, id))
		got := ""
		if previous := h.Previous(r, r.Step(id+".1")); previous != nil {
			got = strings.TrimSuffix(previous.ID, ".1")
		}
		if got != want {
			t.Errorf("before %s: got %q, want %q", id, got, want)
		}
	}
	r := testtool.Must(Open(p.home, moved))
	if alike := h.Alike(r, r.Step(moved+".1")); len(alike) != 3 || alike[0].ID != mended+".1" {
		t.Errorf("got %d runs alike, want the 3 that succeeded, the latest first", len(alike))
	}
}
