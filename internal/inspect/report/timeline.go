package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/store/record"
)

// assignLanes gives each step the first row that is free when it starts.
func assignLanes(steps []Step) {
	var freeAt []float64
	for i := range steps {
		s := &steps[i]
		if s.Lane = slices.IndexFunc(freeAt, func(at float64) bool { return at <= s.Start }); s.Lane < 0 {
			s.Lane, freeAt = len(freeAt), append(freeAt, 0)
		}
		freeAt[s.Lane] = s.end()
	}
}

// memory takes each step to be at its peak throughout, so it is an upper bound.
// The peak of a step that did not run here is another run's.
func memory(steps []Step) []Sample {
	var changes []Sample
	for i := range steps {
		if s := &steps[i]; s.PeakMemory > 0 && (s.Result == record.Ran || s.Result == record.Failed) {
			changes = append(changes, Sample{s.Start, s.PeakMemory}, Sample{s.end(), -s.PeakMemory})
		}
	}
	slices.SortFunc(changes, func(a, b Sample) int { return cmp.Compare(a.At, b.At) })
	samples := []Sample{{}}
	for _, change := range changes {
		if last := samples[len(samples)-1]; last.At != change.At {
			samples = append(samples, Sample{change.At, last.Bytes})
		}
		samples[len(samples)-1].Bytes += change.Bytes
	}
	return samples
}

// chains finds the longest chain of steps in which each waited for the one before
// it, or read what that wrote. No number of processors makes a build shorter than that.
type chains struct {
	makers map[string]int
	links  []link
}

// link is the longest chain that ends with a step.
type link struct {
	previous int
	total    time.Duration
}

func newChains() *chains { return &chains{makers: map[string]int{}} }

// add takes the steps in the order in which they started.
func (c *chains) add(s *record.Step) {
	l := link{previous: -1}
	follow := func(path string) {
		if maker, made := c.makers[path]; made && c.links[maker].total > l.total {
			l.previous, l.total = maker, c.links[maker].total
		}
	}
	if s.After != "" {
		follow(s.Absolute(s.After))
	}
	// A setup script's steps may be in several builds, between which only files tell.
	for _, input := range s.Inputs {
		if input.Kind != files.Absent {
			follow(input.Path)
		}
	}
	l.total += s.Duration
	c.makers[s.Absolute(s.Name())] = len(c.links)
	for _, product := range s.Products {
		c.makers[product.Path] = len(c.links)
	}
	c.links = append(c.links, l)
}

func (c *chains) longest() []int {
	last := -1
	for i, l := range c.links {
		if last < 0 || l.total > c.links[last].total {
			last = i
		}
	}
	path := []int{}
	for i := last; i >= 0; i = c.links[i].previous {
		path = append(path, i)
	}
	slices.Reverse(path)
	return path
}
