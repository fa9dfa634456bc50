// Package ninjalog reads and writes ninja's two logs: .ninja_log, which says
// what command last made each output, and .ninja_deps, which holds the inputs
// that commands discovered. Either tool can carry on in the other's folder.
//
// A Journal answers from the logs as they were when it was opened. Records go
// straight to disk, for the next one to read. Whatever is lost from a log makes
// steps run again; it never makes one look up to date.
package ninjalog

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/saggar-build/saggar/internal/build/graph"
)

// A log is rewritten once it has more than so many records for each output.
const compactionRatio = 3

// Options adjust Open.
type Options struct {
	// ReadOnly leaves the files as they are, damaged or not.
	ReadOnly bool
	// Warn is told of a log that was dropped or cut short. It may be nil.
	Warn func(message string)
}

func (o Options) warn(message string) {
	if o.Warn != nil && message != "" {
		o.Warn(message)
	}
}

// Journal is the logs of one build folder. It is not safe for concurrent use.
type Journal struct {
	graph    *graph.Graph
	options  Options
	commands *commandLog
	deps     *depsLog
}

// Open loads the logs in g.StateDir, and adds the files that the deps log names
// to g. A log that is missing or unreadable is empty.
func Open(g *graph.Graph, options Options) *Journal {
	j := &Journal{graph: g, options: options}
	var loading sync.WaitGroup
	loading.Go(func() {
		j.commands = loadCommands(filepath.Join(g.StateDir, commandsName))
		j.commands.index(g)
	})
	j.deps = loadDeps(filepath.Join(g.StateDir, depsName))
	j.deps.lookUp(g)
	loading.Wait()
	j.deps.intern(g)

	options.warn(j.commands.warning)
	options.warn(j.deps.warning)
	if options.ReadOnly {
		return j
	}
	// A log that cannot be tidied now is dealt with by the first record.
	if j.commands.unusable {
		_ = j.commands.file.remove()
	} else if j.commands.bloated() {
		_ = j.commands.compact(g)
	}
	if j.deps.unusable {
		_ = j.deps.file.remove()
	} else if j.deps.damaged || j.deps.bloated() {
		_ = j.deps.compact(g)
	}
	return j
}

// Recompact rewrites the logs that exist, without superseded and dead records.
func (j *Journal) Recompact() error {
	var commandsErr, depsErr error
	if j.commands.found {
		commandsErr = j.commands.compact(j.graph)
	}
	if j.deps.found {
		depsErr = j.deps.compact(j.graph)
	}
	return errors.Join(commandsErr, depsErr)
}

// Close closes the files, so that another process can replace them on any
// system. A later record opens them again.
func (j *Journal) Close() {
	j.commands.file.close()
	j.deps.file.close()
}

// giveUp handles a record that could not be written. The log now tells of an
// earlier run as if it were the last, so it must go.
func (j *Journal) giveUp(file *logFile, cause error) error {
	if file.remove() != nil {
		return fmt.Errorf("writing to %s: %w", file.path, cause)
	}
	file.abandoned = true
	j.options.warn(fmt.Sprintf("%v; the next build starts over", cause))
	return nil
}
