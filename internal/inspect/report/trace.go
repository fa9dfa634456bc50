package report

import (
	"encoding/json"
	"io"
	"math"
	"slices"
)

// event is one of the Trace Event Format. Times are in microseconds.
type event struct {
	Phase    string         `json:"ph"`
	Name     string         `json:"name"`
	Category string         `json:"cat,omitempty"`
	Process  int            `json:"pid"`
	Thread   int            `json:"tid"`
	Time     int64          `json:"ts"`
	Duration int64          `json:"dur"`
	Args     map[string]any `json:"args"`
}

// WriteTrace writes the timeline and the memory for Perfetto or chrome://tracing.
func (r *Report) WriteTrace(w io.Writer) error {
	microseconds := func(seconds float64) int64 { return int64(math.Round(seconds * 1e6)) }
	events := []event{{Phase: "M", Name: "process_name", Process: 1, Args: map[string]any{"name": r.Command}}}
	for i, s := range r.Steps {
		_, critical := slices.BinarySearch(r.CriticalPath, i)
		events = append(events, event{
			Phase: "X", Name: s.Name, Category: s.Kind, Process: 1, Thread: s.Lane + 1, Time: microseconds(s.Start), Duration: microseconds(s.Seconds),
			Args: map[string]any{"id": s.ID, "result": s.Result, "critical": critical, "peak_memory": s.PeakMemory, "command": s.Command},
		})
	}
	for _, sample := range r.Memory {
		events = append(events, event{Phase: "C", Name: "memory", Process: 1, Time: microseconds(sample.At), Args: map[string]any{"bytes": sample.Bytes}})
	}
	return json.NewEncoder(w).Encode(map[string]any{"traceEvents": events})
}
