package format

import (
	"fmt"
	"io"

	"github.com/saggar-build/saggar/internal/base/units"
	"github.com/saggar-build/saggar/internal/store/record"
)

// Log is a list of builds.
type Log struct {
	Builds []record.Build
	// More is set if older builds were left out.
	More bool
}

// Text writes a line for each build.
func (l Log) Text(w io.Writer) {
	if len(l.Builds) == 0 {
		fmt.Fprintln(w, "No builds are on record.")
		return
	}
	t := table(w)
	fmt.Fprintln(t, "BUILD\tSTARTED\tTOOK\tOUTCOME\tSTEPS\tFOLDER\tCOMMAND")
	for _, b := range l.Builds {
		fmt.Fprintf(t, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
			b.ID, timestamp(b.Start), units.Duration(b.Duration), outcome(b), counts(b.Counts), quote(b.Dir), commandLine(b))
	}
	_ = t.Flush()
	if l.More {
		fmt.Fprintln(w, "There are older builds; -n 0 lists them all.")
	}
}

// LogJSON is what "saggar log" prints.
type LogJSON struct {
	Builds []BuildJSON `json:"builds"`
}

// JSON returns the shape for scripts.
func (l Log) JSON() any { return LogJSON{Builds: each(l.Builds, buildJSON)} }
