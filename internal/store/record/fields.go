package record

import (
	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/secret"
)

// This file is the schema of the format: each function names the fields of one
// message, for writing and for reading. To add a field, give it the next number.
// Never change or reuse a number.

func (s *Step) fields(c coder) {
	c.texts(1, &s.Outputs)
	c.texts(2, &s.Sources)
	c.text(3, &s.Dir)
	c.text(4, (*string)(&s.Result))
	c.text(5, &s.Rule)
	c.text(6, &s.Description)
	c.text(7, &s.Command)
	c.text(8, &s.Scratch)
	c.text(9, &s.Opaque)
	c.text(10, (*string)(&s.Kind))
	c.text(11, (*string)(&s.Tracking))
	c.text(12, &s.Signal)
	c.text(13, &s.Reason)
	c.text(14, &s.Missed)
	c.text(15, &s.Uncached)
	c.texts(16, &s.Env)
	list(c, 17, &s.Commands, (*Command).fields)
	list(c, 18, &s.Prepared, fileFields)
	list(c, 19, &s.Roots, rootFields)
	list(c, 20, &s.Tools, (*Tool).fields)
	c.entries(21, &s.Inputs)
	c.entries(22, &s.Products)
	flag(c, 23, &s.Pinned)
	flag(c, 24, &s.Offline)
	flag(c, 25, &s.Confined)
	number(c, 26, &s.ExitCode)
	c.bytes(27, &s.Output)
	c.digest(28, &s.Key)
	c.time(29, &s.Start)
	number(c, 30, &s.Duration)
	number(c, 31, &s.CPU)
	number(c, 32, &s.Saved)
	number(c, 33, &s.PeakMemory)
	number(c, 34, &s.Threads)
	c.text(35, &s.Header)
	list(c, 36, &s.Secrets, secretFields)
	list(c, 37, &s.Actions, (*Action).fields)
	c.texts(38, &s.Targets)
	c.text(39, &s.After)
	c.texts(50, &s.Warnings)
	flag(c, 51, &s.Probe)
	list(c, 70, &s.Bound, rootFields)
	c.texts(71, &s.Keyed)
}

func (a *Action) fields(c coder) {
	c.text(1, &a.Name)
	c.text(2, &a.Result)
	c.time(3, &a.Start)
	number(c, 4, &a.Duration)
	number(c, 5, &a.CPU)
	number(c, 6, &a.PeakMemory)
}

func secretFields(r *secret.Ref, c coder) {
	c.text(1, &r.Name)
	c.bytes(2, &r.Check)
}

func (m *Command) fields(c coder) {
	c.text(1, &m.Path)
	c.texts(2, &m.Args)
	c.text(3, &m.Dir)
}

func fileFields(f *driver.File, c coder) {
	c.text(1, &f.Path)
	c.bytes(2, &f.Content)
}

func rootFields(r *driver.Root, c coder) {
	c.text(1, &r.Path)
	c.text(2, &r.Name)
	flag(c, 3, &r.Temporary)
	flag(c, 4, &r.Debugged)
}

func (t *Tool) fields(c coder) {
	c.text(1, &t.Driver)
	c.text(2, &t.Family)
	c.text(3, &t.Path)
	c.text(4, &t.Version)
	c.digest(5, &t.Digest)
	c.entries(6, &t.Files)
}

func (b *Build) beginFields(c coder) {
	c.texts(1, &b.Args)
	c.text(2, &b.Dir)
	c.text(3, &b.Host)
	c.text(4, &b.Version)
	c.time(5, &b.Start)
}

func (b *Build) endFields(c coder) {
	number(c, 1, &b.Duration)
	number(c, 2, &b.ExitCode)
	number(c, 3, &b.Counts.Ran)
	number(c, 4, &b.Counts.Cached)
	number(c, 5, &b.Counts.Remote)
	number(c, 6, &b.Counts.Failed)
	number(c, 7, &b.Counts.Saved)
	c.texts(8, &b.SourceDirs)
}

func (i *Interruption) fields(c coder) {
	c.texts(1, &i.Outputs)
	c.text(2, &i.Command)
	c.text(3, &i.Dir)
	number(c, 4, &i.Duration)
	c.time(5, &i.Start)
	c.text(6, &i.After)
	c.text(7, &i.Reason)
	c.text(8, &i.Signal)
	c.bytes(9, &i.Output)
}

func (d *Diagnosis) fields(c coder) {
	c.text(1, &d.StepID)
	c.text(2, &d.Subject)
	c.text(3, (*string)(&d.Kind))
	c.text(4, (*string)(&d.First.Severity))
	c.text(5, &d.First.Location.File)
	number(c, 6, &d.First.Location.Line)
	number(c, 7, &d.First.Location.Column)
	c.text(8, &d.First.Code)
	c.text(9, &d.First.Message)
	c.texts(10, &d.First.Excerpt)
	number(c, 11, &d.Errors)
	c.text(12, &d.Own.File)
	number(c, 13, &d.Own.Line)
	number(c, 14, &d.Own.Column)
	c.text(15, &d.OwnLine)
	c.texts(16, &d.Violations)
	c.text(17, &d.Cause.Name)
	c.text(18, &d.Cause.Meaning)
	c.text(19, &d.Cause.Remedy)
	c.text(20, &d.Cause.Tried)
	c.text(21, &d.Since)
}

func (w *warnings) fields(c coder) { c.texts(1, (*[]string)(w)) }

// stepPayload is the content of a step's frame.
type stepPayload struct {
	// newStrings and newEntries extend the part's tables, which body draws on.
	newStrings, newEntries, body []byte
}

func (p *stepPayload) fields(c coder) {
	c.bytes(1, &p.newStrings)
	c.bytes(2, &p.newEntries)
	c.bytes(3, &p.body)
}
