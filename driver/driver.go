// Package driver is the contract between Saggar and the code that understands
// one family of tools, such as gcc or nvcc.
//
// A driver only describes. Saggar runs the commands, hashes the files and keeps
// the results. Requests and answers are plain data, so a driver behaves the
// same in process and as a plugin, and fields are only ever added.
//
// Paths in answers are absolute, or relative to the command's folder.
package driver

import (
	"context"
	"errors"
	"path"
	"slices"
)

// Driver understands one family of tools. Its methods are called concurrently.
// It may remember probes for the life of its process, but must not rely on
// having seen an earlier call: Saggar keeps answers between builds.
type Driver interface {
	// Describe names the driver and the programs that may be its own.
	Describe(ctx context.Context) (Info, error)
	// Identify says exactly what a program is, or returns ErrNotMine.
	Identify(ctx context.Context, req IdentifyRequest) (Tool, error)
	// Analyze says what a command will read, write and run. It is on the path
	// of every cache hit, so it starts no process unless a flag demands one.
	Analyze(ctx context.Context, req AnalyzeRequest) (Plan, error)
	// Account says what a command that has just run did read and write.
	Account(ctx context.Context, req AccountRequest) (Account, error)
	// Spell writes the commands for a compile, archive or link, or returns
	// ErrUnsupported.
	Spell(ctx context.Context, req SpellRequest) (Spelling, error)
	// Diagnose finds the errors and warnings in a command's output.
	Diagnose(ctx context.Context, req DiagnoseRequest) ([]Diagnostic, error)
}

var (
	// ErrNotMine means that a program only has the name of a driver's tool.
	ErrNotMine = errors.New("not this driver's tool")
	// ErrUnsupported means that a driver or its tool cannot do what was asked.
	ErrUnsupported = errors.New("not supported by this driver")
)

// Info describes a driver.
type Info struct {
	// Name is NAME in saggar-driver-NAME.
	Name string
	// Revision is part of every cache key. Raise it when a correction means
	// that results stored by earlier revisions must not be used.
	Revision int
	// Programs are path.Match patterns for the base names of the driver's
	// tools, in lower case and without ".exe": "gcc", "*-gcc", "gcc-[0-9]*".
	Programs []string
	// Subcommands claim a program only in some of its uses. Each is a pattern as in
	// Programs, and then one for each of the first arguments: {"python*", "-m", "cython"}.
	Subcommands [][]string
}

// Claims reports whether a program's name, in the form that
// toolchain.ProgramName gives, matches one of the Programs.
func (i Info) Claims(name string) bool {
	return slices.ContainsFunc(i.Programs, func(pattern string) bool { return matches(pattern, name) })
}

// ClaimsCommand is Claims for a program with its arguments, which may be one of the Subcommands.
func (i Info) ClaimsCommand(name string, args []string) bool {
	return i.Claims(name) || slices.ContainsFunc(i.Subcommands, func(words []string) bool {
		return len(words) > 0 && len(words) <= len(args)+1 && matches(words[0], name) && slices.EqualFunc(words[1:], args[:len(words)-1], matches)
	})
}

// MayIdentify reports whether the driver claims any use of a program.
func (i Info) MayIdentify(name string) bool {
	return i.Claims(name) || slices.ContainsFunc(i.Subcommands, func(words []string) bool { return len(words) > 0 && matches(words[0], name) })
}

func matches(pattern, text string) bool {
	matched, _ := path.Match(pattern, text)
	return matched
}

// Command is one process to start.
type Command struct {
	Args []string
	// Dir is absolute.
	Dir string
	// Env holds NAME=value entries.
	Env []string
}

// Kind is the sort of work that a command does.
type Kind string

// The kinds of work.
const (
	Compile    Kind = "compile"
	Archive    Kind = "archive"
	Link       Kind = "link"
	DeviceLink Kind = "device-link"
	// Translate makes source for a compiler, and Scan finds what other steps depend on.
	Translate Kind = "translate"
	Scan      Kind = "scan"
)
