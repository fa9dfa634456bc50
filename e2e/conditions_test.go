package e2e

import (
	"fmt"
	"os"

	"github.com/saggar-build/saggar/internal/exec/sandbox"
)

// condition adds [aslr], for where address randomisation can be switched,
// [multicore], for where a step can be given fewer processors, and [root].
func condition(name string) (bool, error) {
	addresses, processors := sandbox.Variability()
	switch name {
	case "aslr":
		return addresses == nil, nil
	case "root":
		return os.Geteuid() == 0, nil
	case "multicore":
		return processors == nil, nil
	}
	return false, fmt.Errorf("unknown condition %q", name)
}
