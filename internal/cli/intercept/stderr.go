package intercept

import (
	"io"
	"slices"

	"github.com/saggar-build/saggar/toolchain"
)

// maxKept is how much of a command's standard error is kept. Its first error comes early.
const maxKept = 64 << 10

// configures reports whether a command is one whose standard error says why it failed.
// A build's goes straight to the user, with its colours and in order: its steps say why.
func configures(args []string) bool {
	name := toolchain.ProgramName(args[0])
	return name == "configure" || name == "cmake" && !slices.Contains(args, "--build") && !slices.Contains(args, "-E")
}

// keeper passes on what is written to it, and keeps the start and the end.
type keeper struct {
	io.Writer
	kept []byte
}

func (k *keeper) Write(data []byte) (int, error) {
	if k.kept = append(k.kept, data...); len(k.kept) > maxKept {
		k.kept = slices.Delete(k.kept, maxKept/2, len(k.kept)-maxKept/2)
	}
	return k.Writer.Write(data)
}
