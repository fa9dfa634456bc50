package engine_test

import (
	"context"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/internal/engine"
	"github.com/saggar-build/saggar/internal/engine/actionlock"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/registry"
	"github.com/saggar-build/saggar/internal/engine/relocate"
	"github.com/saggar-build/saggar/internal/engine/resultcache"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/internal/exec/sandbox"
	"github.com/saggar-build/saggar/internal/store/cache"
	"github.com/saggar-build/saggar/internal/store/shared"
)

// world is an engine with a store in memory, and a machine on which every command
// copies the file "in" to "out".
type world struct {
	*engine.Engine
	t     *testing.T
	dir   string
	store *memoryStore
	// ran has the actions that were executed.
	ran []*action.Action
	// during, if set, is called once in the middle of the next one, and may change its outcome.
	during  func(*action.Outcome)
	notices []string
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, dir: testtool.Must(filepath.EvalSymlinks(t.TempDir())), store: &memoryStore{
		memos: map[digest.Digest][]byte{}, probes: map[cache.ActionKey][][]files.Probe{}, results: map[cache.ResultKey]*cache.Result{},
	}}
	settings := config.Settings{Cache: true, Observe: true, Hermetic: config.HermeticOn}
	planner := &plan.Planner{
		Settings: settings, Dir: w.dir, Roots: func() relocate.Mapping { return nil }, Drivers: noDrivers{}, Memo: w.store, Reader: files.NewReader(nil),
		Features: func() sandbox.Features { return sandbox.Features{} }, Notify: func(line string) { w.notices = append(w.notices, line) },
	}
	w.Engine = &engine.Engine{Planner: planner, Results: &resultcache.Cache{Store: w.store}, Claims: actionlock.Open(""), Processes: w}
	w.write("one")
	return w
}

// write replaces "in", and waits until the file's time is behind the clock, so that it has not changed during a run.
func (w *world) write(text string) {
	path := filepath.Join(w.dir, "in")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		w.t.Fatal(err)
	}
	for now := time.Now(); files.Lstat(path).ChangedDuring(now, now); now = time.Now() {
		time.Sleep(time.Millisecond)
	}
}

func (w *world) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(w.dir, name))
	return string(text)
}

func (w *world) Execute(_ context.Context, a *action.Action) (*action.Outcome, error) {
	w.ran = append(w.ran, a)
	text := w.read("in")
	outcome := &action.Outcome{Ran: 1, Observed: a.Observe, CPU: time.Second, Output: action.NewOutput([]byte("copied")), Accesses: []action.Access{
		{Path: filepath.Join(w.dir, "in"), Use: action.Read, Found: true}, {Path: filepath.Join(w.dir, "out"), Use: action.Written},
	}}
	if during := w.during; during != nil {
		w.during = nil
		during(outcome)
	}
	return outcome, os.WriteFile(filepath.Join(w.dir, "out"), []byte(text), 0o666)
}

type noDrivers struct{}

func (noDrivers) ClaimsCommand([]string) (bool, error) { return false, nil }

func (noDrivers) Identify(context.Context, string, []string) (*registry.Tool, error) {
	return nil, driver.ErrNotMine
}

type memoryStore struct {
	// memos holds the blobs too.
	memos   map[digest.Digest][]byte
	probes  map[cache.ActionKey][][]files.Probe
	results map[cache.ResultKey]*cache.Result
	// fault is the error of every Put and Restore.
	fault error
}

func (s *memoryStore) Memo(key digest.Digest) ([]byte, bool) {
	return s.memos[key], s.memos[key] != nil
}

func (s *memoryStore) PutMemo(key digest.Digest, value []byte) error {
	s.memos[key] = value
	return s.fault
}

func (s *memoryStore) ProbeSets(key cache.ActionKey) iter.Seq[[]files.Probe] {
	return slices.Values(s.probes[key])
}

func (s *memoryStore) Result(key cache.ResultKey) (*cache.Result, bool) {
	return s.results[key], s.results[key] != nil
}

func (s *memoryStore) Put(first cache.ActionKey, probes []files.Probe, key cache.ResultKey, result *cache.Result) error {
	s.probes[first], s.results[key] = append(s.probes[first], probes), result
	return s.fault
}

func (s *memoryStore) PutFile(path string) (cache.Blob, error) {
	return s.PutBytes(testtool.Must(os.ReadFile(path)))
}

func (s *memoryStore) PutBytes(data []byte) (cache.Blob, error) {
	return cache.Blob{Digest: digest.Of(data), Size: int64(len(data))}, s.PutMemo(digest.Of(data), data)
}

func (s *memoryStore) Bytes(blob cache.Blob) ([]byte, error) { return s.memos[blob.Digest], s.fault }

func (s *memoryStore) Restore(output cache.Output) error {
	if s.fault != nil {
		return s.fault
	}
	return os.WriteFile(output.Path, s.memos[output.Blob.Digest], 0o666)
}

// server is a shared cache that has nothing, and dies when it is first asked.
type server struct{ asked, published int }

func (s *server) Reachable() bool { return s.asked == 0 }
func (s *server) Near() bool      { return false }
func (s *server) Uploads() bool   { return s.Reachable() }

func (s *server) Fetch(context.Context, shared.Lookup) bool {
	s.asked++
	return false
}

func (s *server) Lease(context.Context, cache.ActionKey) *shared.Lease { return nil }

func (s *server) Publish(shared.Entry) { s.published++ }
