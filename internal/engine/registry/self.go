package registry

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

var ownSize = sync.OnceValue(func() int64 {
	self, _ := os.Executable()
	if info, err := os.Stat(self); err == nil {
		return info.Size()
	}
	return -1
})

// IsSaggar reports whether a program is a symlink to Saggar, or has the size of this
// one, as a hard link or a copy has.
func IsSaggar(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && isSaggar(resolved)
}

func isSaggar(resolved string) bool {
	info, err := os.Stat(resolved)
	return err == nil && (toolchain.ProgramName(resolved) == "saggar" || info.Size() == ownSize())
}

// IsSaggarCC reports whether a command starts with `saggar cc`.
func IsSaggarCC(args []string) bool {
	return len(args) > 1 && args[1] == "cc" && toolchain.ProgramName(args[0]) == "saggar"
}

// IsBuiltinTool reports whether a program has the name of a built-in driver's tool.
func IsBuiltinTool(program string) bool {
	return slices.ContainsFunc(Builtin(), func(d driver.Driver) bool {
		info, _ := d.Describe(context.Background())
		return info.Claims(toolchain.ProgramName(program))
	})
}
