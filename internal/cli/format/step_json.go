package format

import (
	"strings"
	"time"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/inspect/diagnose"
	"github.com/saggar-build/saggar/internal/store/record"
)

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
	Probe       bool              `json:"probe"`
	Warnings    []string          `json:"warnings"`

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

	// Actions is empty for an opaque step.
	Actions []ActionJSON `json:"actions"`

	// Failure is left out unless the step failed.
	Failure *FailureJSON `json:"failure,omitzero"`

	// Inputs and Products are left out of a step that was read in brief.
	Inputs   []FileJSON `json:"inputs,omitzero"`
	Products []FileJSON `json:"products,omitzero"`
}

// ActionJSON is a record.Action.
type ActionJSON struct {
	Name       string    `json:"name"`
	Result     string    `json:"result"`
	Start      time.Time `json:"start"`
	Seconds    float64   `json:"seconds"`
	CPUSeconds float64   `json:"cpu_seconds"`
	PeakMemory int64     `json:"peak_memory"`
}

// FailureJSON is a diagnose.Failure.
type FailureJSON struct {
	// Subject is what failed, if that was no step.
	Subject string        `json:"subject,omitempty"`
	Kind    diagnose.Kind `json:"kind"`
	// Error is the first real error, or else the last line of the output.
	Error  ErrorJSON `json:"error"`
	Errors int       `json:"errors"`
	// OwnFrame is null unless one of the user's other files led to the error.
	OwnFrame *PlaceJSON `json:"own_frame"`
	// Known names a known cause. It is empty, as are Cause and Remedy, for others.
	Known  string `json:"known_cause"`
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
	// Tried is what came of a trial of the remedy, and Since what has changed since the step passed.
	Tried  string `json:"tried"`
	Since  string `json:"since"`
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
		Probe: s.Probe, Warnings: orEmpty(s.Warnings),
		Known: s.Opaque == "", Opaque: s.Opaque, Kind: string(s.Kind),
		Tools: each(s.Tools, func(t record.Tool) ToolJSON {
			return ToolJSON{Driver: t.Driver, Family: t.Family, Path: t.Path, Version: t.Version, Digest: t.Digest, Files: fileList(t.Files)}
		}),
		Tracking: s.Tracking, Pinned: s.Pinned, Offline: s.Offline, Confined: s.Confined, Roots: map[string]string{},
		Reason: s.Reason, Key: s.Key, Missed: s.Missed, Uncached: s.Uncached, Header: s.Header,
		Start: s.Start, Seconds: s.Duration.Seconds(), CPUSeconds: s.CPU.Seconds(), SavedSeconds: s.Saved.Seconds(),
		Actions: each(s.Actions, func(a record.Action) ActionJSON {
			return ActionJSON{Name: a.Name, Result: a.Result, Start: a.Start, Seconds: a.Duration.Seconds(), CPUSeconds: a.CPU.Seconds(), PeakMemory: a.PeakMemory}
		}),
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

// withFailures adds their failures to the steps that failed.
func (s ShowJSON) withFailures(failures []diagnose.Failure) ShowJSON {
	shapes := map[string]*FailureJSON{}
	for _, f := range failures {
		shape := &FailureJSON{
			Kind: f.Kind, Errors: f.Errors, Known: f.Cause.Name, Cause: f.Cause.Meaning, Remedy: f.Cause.Remedy, Replay: f.Replay(),
			Subject: f.Subject, Tried: f.Cause.Tried, Since: f.Since,
			Error: ErrorJSON{PlaceJSON: PlaceJSON(f.First.Location), Code: f.First.Code, Message: f.First.Message, Excerpt: orEmpty(f.First.Excerpt)},
		}
		if f.Own.File != "" {
			shape.OwnFrame = new(PlaceJSON(f.Own))
		}
		if f.Step == nil {
			s.Failures = append(s.Failures, *shape)
		} else {
			shapes[f.Step.ID] = shape
		}
	}
	for i := range s.Steps {
		s.Steps[i].Failure = shapes[s.Steps[i].ID]
	}
	return s
}
