// Package quietinit keeps the Starlark interpreter from logging as it initialises.
// Under `ulimit -v`, which clusters set, it would warn about its address space at
// the start of every command, ninja's too.
//
// Go initialises packages in the order of their paths once their imports are
// done, so this one runs before go.starlark.net's.
package quietinit

import (
	"io"
	"log"
	"os"
)

func init() { log.SetOutput(io.Discard) }

// End restores the standard logger's output.
func End() { log.SetOutput(os.Stderr) }
