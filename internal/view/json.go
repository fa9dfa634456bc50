package view

import (
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/saggar-build/saggar/internal/compare"
	"github.com/saggar-build/saggar/internal/diagnose"
	"github.com/saggar-build/saggar/internal/digest"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/record"
)

// The types whose names end in JSON are what --json prints. Scripts depend on
// them, so fields may be added but not renamed or removed. A list is never null.

// LogJSON is what "saggar log" prints.
type LogJSON struct {
	Builds []BuildJSON `json:"builds"`
}

// BuildJSON sums up a build.
type BuildJSON struct {
	ID       string    `json:"id"`
	Args     []string  `json:"args"`
	Cwd      string    `json:"cwd"`
	Host     string    `json:"host"`
	Version  string    `json:"version"`
	Start    time.Time `json:"start"`
	Seconds  float64   `json:"seconds"`
	Finished bool      `json:"finished"`
	// ExitCode is null unless the build finished.
	ExitCode     *int    `json:"exit_code"`
	Ran          int     `json:"ran"`
	Cached       int     `json:"cached"`
	Remote       int     `json:"remote"`
	Failed       int     `json:"failed"`
	SavedSeconds float64 `json:"saved_seconds"`
}

// ShowJSON is what "saggar show" prints: a build, with all its steps or one.
type ShowJSON struct {
	BuildJSON
	Torn  bool       `json:"torn"`
	Steps []StepJSON `json:"steps"`
}

// StepJSON is a record.Step.
type StepJSON struct {
	ID          string            `json:"id"`
	Rule        string            `json:"rule"`
	Description string            `json:"description"`
	Outputs     []string          `json:"outputs"`
	Sources     []string          `json:"sources"`
	Command     string            `json:"command"`
	Commands    [][]string        `json:"commands"`
	Cwd         string            `json:"cwd"`
	Env         map[string]string `json:"env"`
	Result      record.Result     `json:"result"`
	ExitCode    int               `json:"exit_code"`
	Signal      string            `json:"signal"`
	Output      string            `json:"output"`

	Known    bool              `json:"known"`
	Opaque   string            `json:"opaque"`
	Kind     string            `json:"kind"`
	Tools    []ToolJSON        `json:"tools"`
	Tracking record.Tracking   `json:"tracking"`
	Pinned   bool              `json:"pinned"`
	Offline  bool              `json:"offline"`
	Confined bool              `json:"confined"`
	Roots    map[string]string `json:"roots"`

	Reason   string        `json:"reason"`
	Key      digest.Digest `json:"key,omitzero"`
	Missed   string        `json:"missed"`
	Uncached string        `json:"uncached"`
	Header   string        `json:"precompiled_header"`

	Start        time.Time `json:"start"`
	Seconds      float64   `json:"seconds"`
	CPUSeconds   float64   `json:"cpu_seconds"`
	SavedSeconds float64   `json:"saved_seconds"`
	PeakMemory   int64     `json:"peak_memory"`

	// Failure is left out unless the step failed.
	Failure *FailureJSON `json:"failure,omitzero"`

	// Inputs and Products are left out of a step that was read in brief.
	Inputs   []FileJSON `json:"inputs,omitzero"`
	Products []FileJSON `json:"products,omitzero"`
}

// FailureJSON is a diagnose.Failure.
type FailureJSON struct {
	Kind diagnose.Kind `json:"kind"`
	// Error is the first real error, or else the last line of the output.
	Error  ErrorJSON `json:"error"`
	Errors int       `json:"errors"`
	// OwnFrame is null unless one of the user's other files led to the error.
	OwnFrame *PlaceJSON `json:"own_frame"`
	// Known names a known cause. It is empty, as are Cause and Remedy, for others.
	Known  string `json:"known_cause"`
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
	Replay string `json:"replay"`
}

// ErrorJSON is a driver.Diagnostic.
type ErrorJSON struct {
	PlaceJSON
	Code    string   `json:"code"`
	Message string   `json:"message"`
	Excerpt []string `json:"excerpt"`
}

// PlaceJSON is a driver.Location.
type PlaceJSON struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

// ToolJSON is a record.Tool.
type ToolJSON struct {
	Driver  string        `json:"driver"`
	Family  string        `json:"family"`
	Path    string        `json:"path"`
	Version string        `json:"version"`
	Digest  digest.Digest `json:"digest"`
	Files   []FileJSON    `json:"files,omitzero"`
}

// FileJSON is what was at a path.
type FileJSON struct {
	Path   string        `json:"path"`
	Kind   string        `json:"kind"`
	Digest digest.Digest `json:"digest,omitzero"`
}

// WhyJSON is what "saggar why" prints.
type WhyJSON struct {
	ID       string        `json:"id"`
	Outputs  []string      `json:"outputs"`
	Result   record.Result `json:"result"`
	Reason   string        `json:"reason"`
	Opaque   string        `json:"opaque"`
	Missed   string        `json:"missed"`
	Uncached string        `json:"uncached"`
	// Previous is the ID of the step that was compared, or empty.
	Previous    string           `json:"previous"`
	Differences []DifferenceJSON `json:"differences"`
}

// DifferenceJSON is a compare.Difference.
type DifferenceJSON struct {
	Subject compare.Subject `json:"subject"`
	Name    string          `json:"name"`
	Before  []string        `json:"before"`
	After   []string        `json:"after"`
}

// StatsJSON is what "saggar cache stats" prints. Sizes are in bytes.
type StatsJSON struct {
	Home       string `json:"home"`
	Size       int64  `json:"size"`
	Limit      int64  `json:"limit"`
	CacheSize  int64  `json:"cache_size"`
	RecordSize int64  `json:"record_size"`
	Results    int    `json:"results"`
	Blobs      int    `json:"blobs"`
	Records    int    `json:"records"`
	// Hits and Misses count the steps of the builds on record that were taken
	// from the cache, and those that were not.
	Hits         int     `json:"hits"`
	Misses       int     `json:"misses"`
	SavedSeconds float64 `json:"saved_seconds"`
}

// GCJSON is what "saggar cache gc" prints.
type GCJSON struct {
	Removed int   `json:"removed"`
	Freed   int64 `json:"freed"`
	Size    int64 `json:"size"`
	Limit   int64 `json:"limit"`
}

// VerifyJSON is what "saggar cache verify" prints.
type VerifyJSON struct {
	Checked int      `json:"checked"`
	Damaged []string `json:"damaged"`
}

// JSON writes one of those shapes.
func JSON(w io.Writer, shape any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(shape)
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

func buildJSON(b record.Build) BuildJSON {
	shape := BuildJSON{
		ID: b.ID, Args: orEmpty(b.Args), Cwd: b.Dir, Host: b.Host, Version: b.Version,
		Start: b.Start, Seconds: b.Duration.Seconds(), Finished: b.Finished,
		Ran: b.Counts.Ran, Cached: b.Counts.Cached, Remote: b.Counts.Remote, Failed: b.Counts.Failed,
		SavedSeconds: b.Counts.Saved.Seconds(),
	}
	if b.Finished {
		shape.ExitCode = &b.ExitCode
	}
	return shape
}

func differenceJSON(d compare.Difference) DifferenceJSON {
	return DifferenceJSON{Subject: d.Subject, Name: d.Name, Before: orEmpty(d.Before), After: orEmpty(d.After)}
}

func stepJSON(s *record.Step, detail record.Detail) StepJSON {
	fileList := func(entries []files.Entry) []FileJSON {
		if detail == record.Brief {
			return nil
		}
		return each(entries, func(e files.Entry) FileJSON { return FileJSON{Path: e.Path, Kind: e.Kind.String(), Digest: e.Digest} })
	}
	shape := StepJSON{
		ID: s.ID, Rule: s.Rule, Description: s.Description, Outputs: orEmpty(s.Outputs), Sources: orEmpty(s.Sources),
		Command: s.Command, Commands: each(s.Commands, func(c record.Command) []string { return orEmpty(c.Args) }),
		Cwd: s.Dir, Env: map[string]string{}, Result: s.Result, ExitCode: s.ExitCode, Signal: s.Signal, Output: string(s.Output),
		Known: s.Opaque == "", Opaque: s.Opaque, Kind: string(s.Kind),
		Tools: each(s.Tools, func(t record.Tool) ToolJSON {
			return ToolJSON{Driver: t.Driver, Family: t.Family, Path: t.Path, Version: t.Version, Digest: t.Digest, Files: fileList(t.Files)}
		}),
		Tracking: s.Tracking, Pinned: s.Pinned, Offline: s.Offline, Confined: s.Confined, Roots: map[string]string{},
		Reason: s.Reason, Key: s.Key, Missed: s.Missed, Uncached: s.Uncached, Header: s.Header,
		Start: s.Start, Seconds: s.Duration.Seconds(), CPUSeconds: s.CPU.Seconds(), SavedSeconds: s.Saved.Seconds(),
		PeakMemory: s.PeakMemory, Inputs: fileList(s.Inputs), Products: fileList(s.Products),
	}
	for _, entry := range s.Env {
		name, value, _ := strings.Cut(entry, "=")
		shape.Env[name] = value
	}
	for _, root := range s.Roots {
		shape.Roots[root.Path] = root.Name
	}
	return shape
}

// explained adds their failures to the steps that failed.
func (s ShowJSON) explained(failures []diagnose.Failure) ShowJSON {
	shapes := map[string]*FailureJSON{}
	for _, f := range failures {
		shape := &FailureJSON{
			Kind: f.Kind, Errors: f.Errors, Known: f.Cause.Name, Cause: f.Cause.Meaning, Remedy: f.Cause.Remedy, Replay: f.Replay(),
			Error: ErrorJSON{PlaceJSON: PlaceJSON(f.First.Location), Code: f.First.Code, Message: f.First.Message, Excerpt: orEmpty(f.First.Excerpt)},
		}
		if f.Own.File != "" {
			shape.OwnFrame = new(PlaceJSON(f.Own))
		}
		shapes[f.Step.ID] = shape
	}
	for i := range s.Steps {
		s.Steps[i].Failure = shapes[s.Steps[i].ID]
	}
	return s
}

// JSON returns the shape for scripts.
func (l Log) JSON() any { return LogJSON{Builds: each(l.Builds, buildJSON)} }

// JSON returns the shape for scripts.
func (b Build) JSON() any {
	shape := ShowJSON{BuildJSON: buildJSON(b.Record.Build), Torn: b.Record.Torn, Steps: []StepJSON{}}
	for step := range b.Record.Steps(b.Detail) {
		shape.Steps = append(shape.Steps, stepJSON(step, b.Detail))
	}
	return shape.explained(b.Failures)
}

// JSON returns the shape for scripts.
func (s Step) JSON() any {
	return ShowJSON{BuildJSON: buildJSON(s.Record.Build), Torn: s.Record.Torn, Steps: []StepJSON{stepJSON(s.Step, record.Full)}}.explained(s.Failures)
}

// JSON returns the shape for scripts.
func (y Why) JSON() any {
	s := y.Step
	shape := WhyJSON{
		ID: s.ID, Outputs: orEmpty(s.Outputs), Result: s.Result, Reason: s.Reason, Opaque: s.Opaque, Missed: s.Missed, Uncached: s.Uncached,
		Differences: each(y.Differences, differenceJSON),
	}
	if y.Previous != nil {
		shape.Previous = y.Previous.ID
	}
	return shape
}

// JSON returns the shape for scripts.
func (s Stats) JSON() any {
	u := s.Usage
	return StatsJSON{
		Home: s.Home, Size: u.Size(), Limit: u.Limit, CacheSize: u.CacheSize, RecordSize: u.RecordSize,
		Results: u.Results, Blobs: u.Blobs, Records: u.Records,
		Hits: s.Counts.Cached, Misses: s.Counts.Total() - s.Counts.Cached, SavedSeconds: s.Counts.Saved.Seconds(),
	}
}

// JSON returns the shape for scripts.
func (g GC) JSON() any {
	return GCJSON{Removed: g.Removal.Items, Freed: g.Removal.Size, Size: g.Usage.Size(), Limit: g.Usage.Limit}
}

// JSON returns the shape for scripts.
func (v Verify) JSON() any { return VerifyJSON{Checked: v.Checked, Damaged: orEmpty(v.Damaged)} }
