package filestate

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/base/files"
)

// world is a folder, its state, and what each step saw when it was recorded.
type world struct {
	dir    string
	reader *files.Reader
	state  *State
	saw    map[Key][]files.Entry
}

var paths = []string{"a", "b", "d/a", "d/b", "d/e/a", "f/a"}

func newWorld(dir string) *world {
	w := &world{dir: dir, reader: files.NewReader(nil), saw: map[Key][]files.Entry{}}
	w.state = Open(filepath.Join(dir, FileName), w.reader, false)
	return w
}

func (w *world) reopen(t rapid.TB) {
	if err := w.state.Close(); err != nil {
		t.Fatal(err)
	}
	w.state = Open(filepath.Join(w.dir, FileName), w.reader, false)
}

func (w *world) write(t rapid.TB, name, content string) string {
	path := filepath.Join(w.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func (w *world) put(key Key, names ...string) {
	set := files.NewSet()
	for _, name := range names {
		set.Add(filepath.Join(w.dir, name), files.Content)
	}
	since := time.Now()
	inputs := w.reader.LookAll(set.Probes())
	w.state.Put(key, "context", inputs, nil, since)
	w.saw[key] = files.Entries(inputs)
}

func (w *world) differs(key Key) bool {
	return slices.ContainsFunc(w.saw[key], func(e files.Entry) bool { return w.reader.Look(e.Probe).Entry != e })
}

func TestChangedAgreesWithLookingAgain(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(parent, "")
		if err != nil {
			t.Fatal(err)
		}
		w := newWorld(dir)
		defer func() { _ = w.state.Close() }()
		name := rapid.SampledFrom(paths)
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				w.write(t, name.Draw(t, "name"), rapid.SampledFrom([]string{"1", "2"}).Draw(t, "content"))
			},
			"remove": func(t *rapid.T) {
				_ = os.RemoveAll(filepath.Join(dir, rapid.SampledFrom(append(paths, "d", "d/e")).Draw(t, "name")))
			},
			"run": func(t *rapid.T) {
				w.put(Key{Output: fmt.Sprint(rapid.IntRange(0, 2).Draw(t, "step"))}, rapid.SliceOf(name).Draw(t, "inputs")...)
			},
			"next build": func(t *rapid.T) {
				w.reopen(t)
				for key := range w.saw {
					if change, changed := w.state.Changed(key); changed != w.differs(key) {
						t.Fatalf("step %s: changed is %v (%+v)", key.Output, changed, change)
					}
				}
			},
		})
	})
}

// Once stamps have settled they are trusted, which the test above is too quick for.
func TestSettledStampsStillShowChanges(t *testing.T) {
	w := newWorld(t.TempDir())
	w.write(t, "d/a", "1")
	time.Sleep(50 * time.Millisecond)
	read, sought := Key{Output: "read"}, Key{Output: "sought"}
	w.put(read, "d/a")
	w.put(sought, "d/e/a")
	expect := func(after string, key Key, want bool) {
		t.Helper()
		time.Sleep(50 * time.Millisecond)
		w.reopen(t)
		w.reopen(t)
		if _, changed := w.state.Changed(key); changed != want {
			t.Errorf("after %s, changed is %v for %s", after, changed, key.Output)
		}
	}
	w.write(t, "d/e/b", "1")
	expect("making the folder of a sought file", sought, false)
	w.write(t, "d/e/a", "1")
	expect("making a sought file", sought, true)
	expect("changes to other files", read, false)
	w.write(t, "d/a", "2")
	expect("an edit", read, true)
}

func TestInvalidateShowsAtOnce(t *testing.T) {
	w := newWorld(t.TempDir())
	w.write(t, "a", "1")
	for _, name := range []string{"a", "d/a"} {
		key := Key{Output: name}
		w.put(key, name)
		w.state.Invalidate(w.write(t, name, "other"))
		if _, changed := w.state.Changed(key); !changed {
			t.Errorf("writing %s changed nothing", name)
		}
	}
}

func TestCompactionKeepsEveryStep(t *testing.T) {
	w := newWorld(t.TempDir())
	steady, busy, opaque := Key{Output: "steady"}, Key{Output: "busy"}, Key{Output: "opaque", Command: 7}
	w.write(t, "b", "1")
	w.put(steady, "b", "d/a")
	w.state.Note(opaque, "noted")
	for i := range 200 {
		w.write(t, "a", fmt.Sprint(i))
		w.put(busy, "a")
	}
	w.reopen(t)
	if size := files.Lstat(filepath.Join(w.dir, FileName)).Size; size > 2000 {
		t.Errorf("the state still takes %d bytes", size)
	}
	if context, _ := w.state.Context(opaque); context != "noted" {
		t.Errorf("the note became %q", context)
	}
	w.write(t, "d/a", "1")
	w.reopen(t)
	_, steadyChanged := w.state.Changed(steady)
	if _, busyChanged := w.state.Changed(busy); busyChanged || !steadyChanged {
		t.Errorf("changed is %v for busy and %v for steady", busyChanged, steadyChanged)
	}
}

// Records with a right checksum and any content must not crash a build.
func FuzzRecords(f *testing.F) {
	f.Add([]byte("c\x01xr\x02\x00\x05s\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x04\x00\x01\x00\x00"))
	f.Fuzz(func(t *testing.T, records []byte) {
		s := &State{appeared: map[uint64]string{}}
		data := appendFrame([]byte(header), records)
		if valid := s.load(data); valid > int64(len(data)) {
			t.Fatalf("%d of %d bytes are valid", valid, len(data))
		}
		s.statAll()
		s.compacted()
	})
}
