// Package python holds the Python code that `saggar run` brings to a command,
// so that it works where only the binary is installed.
package python

import "embed"

// Files has the package, in saggar, and what starts it, in hook.
//
//go:embed saggar/*.py hook/*.py
var Files embed.FS
