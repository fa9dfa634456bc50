package footprint

import (
	"debug/elf"
	"io"
	"path/filepath"
	"strings"

	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/toolchain"
)

// clockUnread reports whether observation shows that no process of a step turned a
// time into a date. Before glibc first does that, it looks for the time zone's
// file, whatever TZ holds. Other C libraries may not.
func clockUnread(accesses []action.Access, env []string) bool {
	zone := "localtime"
	if value, set := toolchain.LookupEnv(env, "TZ"); set {
		if zone = strings.TrimPrefix(value, ":"); zone == "" {
			return false
		}
	}
	zone = filepath.Base(zone)
	for _, access := range accesses {
		if filepath.Base(access.Path) == zone || access.Use&action.Executed != 0 && access.Found && !runsOnGlibc(access.Path) {
			return false
		}
	}
	return len(accesses) > 0
}

// runsOnGlibc holds for glibc's loader, the programs that name it, and scripts,
// whose interpreters are asked about by themselves.
func runsOnGlibc(program string) bool {
	isLoader := func(path string) bool { return strings.HasPrefix(filepath.Base(path), "ld-linux") }
	file, err := elf.Open(program)
	if err != nil {
		return toolchain.IsScript(program)
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			loader, _ := io.ReadAll(segment.Open())
			return isLoader(string(loader))
		}
	}
	return isLoader(program)
}
