// Package worker is Saggar's part on a remote worker. The client sends its own
// binary, a Job, and a tree of all that the command needs, the toolchain included.
// There, the binary runs the command with that tree as its file system, and writes
// a Report. So a command sees its own paths and tools, and nothing of the worker's.
package worker

import (
	"errors"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/codec"
	"github.com/saggar-build/saggar/internal/exec/action"
)

// The places in an action's input root. Both ends are the same binary, so the
// formats need no version.
const (
	ProgramPath = "saggar"
	JobPath     = "job"
	ReportPath  = "report"
	// Root, put before an absolute path, gives its place.
	Root = "root"
)

// Role is the argument that makes the binary do a Job.
const Role = "--remote-worker"

// Scratch is a command's temporary folder. It is the same for all, so that the
// same command makes the same action.
const Scratch = "/tmp/saggar-remote"

// Job is a command, and what its tree needs that not every server can convey.
type Job struct {
	Command action.Command
	Env     []string
	Folders []string
	// Links are symlinks, with their targets as content.
	Links []driver.File
	Dates []Date
	// Keep are patterns for the files in Scratch that the Report is to hold.
	Keep []string
}

// Date asks for a file that has an inode of its own and that modification time.
type Date struct {
	Path     string
	Modified int64
}

// Report is what came of a Job.
type Report struct {
	ExitCode   int
	Printed    []byte
	CPU        time.Duration
	PeakMemory int64
	// Accesses are sorted, and leave out Scratch and all that was written.
	Accesses []action.Access
	// Left are the other files that the command wrote and did not remove.
	Left []string
	// Kept have their base names as paths.
	Kept []driver.File
}

// maxItems bounds each list of a Report.
const maxItems = 1 << 20

func encodeList[T any](e *codec.Encoder, items []T, encode func(T)) {
	e.Count(len(items))
	for _, item := range items {
		encode(item)
	}
}

func encodeFiles(e *codec.Encoder, list []driver.File) {
	encodeList(e, list, func(file driver.File) {
		e.Text(file.Path)
		e.Bytes(file.Content)
	})
}

func decodeList[T any](d *codec.Decoder, decode func() T) []T {
	count := d.Count()
	if count > maxItems {
		d.Fail()
	}
	var items []T
	for ; count > 0 && d.OK(); count-- {
		items = append(items, decode())
	}
	return items
}

func decodeFiles(d *codec.Decoder) []driver.File {
	return decodeList(d, func() driver.File { return driver.File{Path: d.Text(), Content: d.Bytes()} })
}

// Encode gives the same bytes for the same Job.
func (j *Job) Encode() []byte {
	e := new(codec.Encoder)
	e.Text(j.Command.Path)
	e.Text(j.Command.Dir)
	for _, texts := range [][]string{j.Command.Args, j.Env, j.Folders, j.Keep} {
		encodeList(e, texts, e.Text)
	}
	encodeFiles(e, j.Links)
	encodeList(e, j.Dates, func(date Date) {
		e.Text(date.Path)
		e.Int(date.Modified)
	})
	return e.Data
}

// DecodeJob reads what Encode wrote.
func DecodeJob(data []byte) (*Job, error) {
	d := codec.NewDecoder(data)
	j := &Job{Command: action.Command{Path: d.Text(), Dir: d.Text()}}
	for _, texts := range []*[]string{&j.Command.Args, &j.Env, &j.Folders, &j.Keep} {
		*texts = decodeList(d, d.Text)
	}
	j.Links = decodeFiles(d)
	j.Dates = decodeList(d, func() Date { return Date{d.Text(), d.Int()} })
	if !d.OK() {
		return nil, errors.New("the job is malformed")
	}
	return j, nil
}

// Encode writes a Report, which is to be compressed.
func (r *Report) Encode() []byte {
	e := new(codec.Encoder)
	e.Int(int64(r.ExitCode))
	e.Bytes(r.Printed)
	e.Int(int64(r.CPU))
	e.Int(r.PeakMemory)
	encodeList(e, r.Accesses, func(access action.Access) {
		e.Text(access.Path)
		e.Uint(uint64(access.Use))
		e.Bool(access.Found)
	})
	encodeList(e, r.Left, e.Text)
	encodeFiles(e, r.Kept)
	return e.Data
}

// DecodeReport reads what Encode wrote, or whatever else a server sends.
func DecodeReport(data []byte) (*Report, error) {
	d := codec.NewDecoder(data)
	r := &Report{ExitCode: int(d.Int()), Printed: d.Bytes(), CPU: time.Duration(d.Int()), PeakMemory: d.Int()}
	r.Accesses = decodeList(d, func() action.Access { return action.Access{Path: d.Text(), Use: action.Use(d.Uint()), Found: d.Bool()} })
	r.Left, r.Kept = decodeList(d, d.Text), decodeFiles(d)
	if !d.OK() {
		return nil, errors.New("its worker's report is malformed")
	}
	return r, nil
}
