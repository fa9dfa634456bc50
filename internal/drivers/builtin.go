// Package drivers finds the driver for a program, among the built-in ones and
// the user's plugins, and remembers what each tool is.
package drivers

import (
	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/plugins/gcc"
	"github.com/saggar-build/saggar/plugins/msvc"
)

// Builtin returns the drivers that run in process.
func Builtin() []driver.Driver {
	return []driver.Driver{gcc.New(), msvc.New()}
}
