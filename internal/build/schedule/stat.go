package schedule

import (
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/ninjalog"
)

const (
	// statBatch is how many files a goroutine takes at a time. Fewer than that
	// are not worth one.
	statBatch = 256
	// maxStatters is about where a file system's locks stop more from helping.
	maxStatters = 16
)

// stat learns a file's time, once.
func (s *Scheduler) stat(id graph.FileID) error {
	file := &s.files[id]
	if file.statted {
		return nil
	}
	modTime, err := ninjalog.ModTime(s.graph.Path(id))
	if err != nil {
		return err
	}
	file.modTime, file.statted, file.exists = modTime, true, modTime != ninjalog.Missing
	file.dirty = file.dirty || !file.exists && s.graph.Producer(id) == graph.NoStep
	return nil
}

// prefetch stats in parallel the files that a scan of targets will ask about.
// What it misses, or fails on, the scan stats again and reports.
func (s *Scheduler) prefetch(targets []graph.FileID) {
	ids := s.reachable(targets)
	if len(ids) < statBatch {
		s.statAll(ids)
		return
	}
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxStatters))
	for batch := range slices.Chunk(ids, statBatch) {
		group.Go(func() error {
			s.statAll(batch)
			return nil
		})
	}
	_ = group.Wait()
}

func (s *Scheduler) statAll(ids []graph.FileID) {
	for _, id := range ids {
		_ = s.stat(id)
	}
}

// reachable returns the files that targets depend on, less those that an
// earlier call returned.
func (s *Scheduler) reachable(targets []graph.FileID) []graph.FileID {
	var found []graph.FileID
	states := s.files
	add := func(ids []graph.FileID) {
		for _, id := range ids {
			if !states[id].prefetched {
				states[id].prefetched = true
				found = append(found, id)
			}
		}
	}
	add(targets)
	for i := 0; i < len(found); i++ {
		id := s.graph.Producer(found[i])
		if id == graph.NoStep || s.steps[id].prefetched {
			continue
		}
		s.steps[id].prefetched = true
		outputs := s.graph.Outputs(id)
		add(outputs)
		add(s.graph.Inputs(id))
		add(s.graph.Validations(id))
		if s.graph.Traits(id).Deps != graph.NoDeps {
			deps, _ := s.options.Journal.Deps(outputs[0])
			add(deps.Inputs)
		}
	}
	return found
}
