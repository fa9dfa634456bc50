package ninjacli

import (
	"fmt"
	"io"
	"slices"
	"time"
)

// stats is what -d stats prints: Saggar's phases, in the columns of ninja's.
type stats []phase

type phase struct {
	name  string
	count int
	total time.Duration
}

func (s *stats) add(name string, took time.Duration) {
	i := slices.IndexFunc(*s, func(p phase) bool { return p.name == name })
	if i < 0 {
		i, *s = len(*s), append(*s, phase{name: name})
	}
	(*s)[i].count++
	(*s)[i].total += took
}

func (s *stats) print(w io.Writer) {
	_, _ = fmt.Fprintf(w, "%-16s\t%-6s\t%-9s\t%s\n", "metric", "count", "avg (us)", "total (ms)")
	for _, p := range *s {
		seconds := p.total.Seconds()
		_, _ = fmt.Fprintf(w, "%-16s\t%-6d\t%-8.1f\t%.1f\n", p.name, p.count, seconds*1e6/float64(p.count), seconds*1e3)
	}
}
