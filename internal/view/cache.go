package view

import (
	"fmt"
	"io"

	"github.com/saggar-build/saggar/internal/config"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/ui"
	"github.com/saggar-build/saggar/internal/upkeep"
)

// Stats is what a home holds, and what it has spared.
type Stats struct {
	Home  string
	Usage upkeep.Usage
	// Counts sums the builds on record.
	Counts record.Counts
}

// Text writes the figures.
func (s Stats) Text(w io.Writer) {
	u := s.Usage
	fmt.Fprintln(w, quote(s.Home))
	field(w, "size", fill(u))
	field(w, "cache", joined(config.FormatSize(u.CacheSize), count(u.Results, "result"), count(u.Blobs, "stored file")))
	field(w, "records", joined(config.FormatSize(u.RecordSize), count(u.Records, "build")))
	if total := s.Counts.Total(); total > 0 {
		field(w, "hits", fmt.Sprintf("%d of the %s on record, which saved %s", s.Counts.Cached, count(total, "step"), ui.Duration(s.Counts.Saved)))
	}
}

func fill(u upkeep.Usage) string {
	return config.FormatSize(u.Size()) + " of " + config.FormatSize(u.Limit)
}

// GC is what a trim removed, and what is left.
type GC struct {
	Removal upkeep.Removal
	Usage   upkeep.Usage
}

// Text writes one line.
func (g GC) Text(w io.Writer) {
	fmt.Fprintf(w, "Removed %s (%s); %s is in use.\n", count(g.Removal.Items, "item"), config.FormatSize(g.Removal.Size), fill(g.Usage))
}

// Verify is the outcome of checking every file in the cache.
type Verify struct {
	Checked int
	// Damaged are the paths of the files that were removed.
	Damaged []string
}

// Text names each damaged file.
func (v Verify) Text(w io.Writer) {
	for _, path := range v.Damaged {
		fmt.Fprintln(w, "damaged:", quote(path))
	}
	if len(v.Damaged) == 0 {
		fmt.Fprintf(w, "Checked %s; none is damaged.\n", count(v.Checked, "file"))
		return
	}
	fmt.Fprintf(w, "Checked %s, and removed %d damaged. Their steps will run again.\n", count(v.Checked, "file"), len(v.Damaged))
}
