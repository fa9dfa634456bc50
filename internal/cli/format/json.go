package format

import (
	"cmp"
	"encoding/json"
	"io"

	"github.com/saggar-build/saggar/internal/base/terminal"
)

// The types whose names end in JSON are what --json prints. Scripts depend on
// them, so fields may be added but not renamed or removed. A list is never null.

// JSON writes one of those shapes.
func JSON(w io.Writer, shape any) error {
	// The encoder leaves DEL and the C1 controls as they are.
	safe := terminal.NewWriter(w, terminal.JSON)
	encoder := json.NewEncoder(safe)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return cmp.Or(encoder.Encode(shape), safe.Close())
}

// each converts a list. The result is never nil.
func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func orEmpty(list []string) []string { return append([]string{}, list...) }
