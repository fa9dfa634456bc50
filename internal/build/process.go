package build

import (
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/internal/base/process"
)

// What this file tells of processes needs Linux's /proc. Elsewhere it tells nothing.

// machineID is equal for processes that see each other under the same numbers.
var machineID = sync.OnceValue(func() string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	if len(boot) == 0 || namespace == "" {
		return ""
	}
	// /proc may hide other users' processes.
	return strings.Join([]string{strings.TrimSpace(string(boot)), namespace, strconv.Itoa(os.Geteuid())}, " ")
})

// processStart tells a living process from a later one with its number. It is ""
// for one that has ended.
func processStart(pid int) string {
	if status := process.Status(pid); status != nil && status[0] != "Z" {
		return status[19]
	}
	return ""
}
