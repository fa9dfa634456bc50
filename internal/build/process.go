package build

import (
	"os"
	"strconv"
	"strings"
	"sync"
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

// processStatus returns the fields of proc_pid_stat(5) from the third on, or nil.
func processStatus(pid int) []string {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	text := string(data)
	if fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:]); len(fields) > 19 {
		return fields
	}
	return nil
}

// processStart tells a living process from a later one with its number. It is ""
// for one that has ended.
func processStart(pid int) string {
	if status := processStatus(pid); status != nil && status[0] != "Z" {
		return status[19]
	}
	return ""
}

// ancestors returns the processes above this one.
func ancestors() (pids []int) {
	for pid := os.Getppid(); pid > 0; {
		pids = append(pids, pid)
		status := processStatus(pid)
		if status == nil {
			break
		}
		pid, _ = strconv.Atoi(status[1])
	}
	return pids
}
