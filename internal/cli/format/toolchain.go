package format

import (
	"fmt"
	"io"
)

// Toolchain is the tools that the drivers found.
type Toolchain struct {
	Tools []FoundToolJSON `json:"tools"`
	// Lock is the path of the lock that applies, if any.
	Lock string `json:"lock,omitempty"`
}

// FoundToolJSON is one tool of a Toolchain.
type FoundToolJSON struct {
	Role string `json:"role"`
	Path string `json:"path"`
	// Reason says how it was found. The first usable tool of a role is Chosen.
	Reason  string `json:"reason"`
	Chosen  bool   `json:"chosen"`
	Driver  string `json:"driver,omitempty"`
	Family  string `json:"family,omitempty"`
	Version string `json:"version,omitempty"`
	Digest  string `json:"digest,omitempty"`
	// Problem says why the tool is unusable, uncached or outside the lock.
	Problem string `json:"problem,omitempty"`
}

// JSON implements View.
func (t Toolchain) JSON() any { return t }

// Text implements View.
func (t Toolchain) Text(w io.Writer) {
	rows := table(w)
	fmt.Fprintln(rows, "ROLE\tTOOL\tPATH\tWHY")
	for _, tool := range t.Tools {
		fmt.Fprintf(rows, "%s\t%s %s\t%s\t%s\n", tool.Role, tool.Family, tool.Version, line(tool.Path),
			joined(when(tool.Chosen, "chosen as the first"), tool.Reason, line(tool.Problem)))
	}
	_ = rows.Flush()
	fmt.Fprintln(w, "\nThe chosen tools build BUILD files. A ninja step uses the tool that it names.")
	if t.Lock != "" {
		fmt.Fprintln(w, "Locked by", quote(t.Lock))
	}
}
