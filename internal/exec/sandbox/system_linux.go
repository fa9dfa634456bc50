package sandbox

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// ownProgram still names this program after an upgrade has replaced its file.
func ownProgram() string { return "/proc/self/exe" }

func newPipe() (ends [2]int, err error) {
	err = unix.Pipe2(ends[:], unix.O_CLOEXEC)
	return ends, err
}

// processTable lists the live processes, or is nil if that cannot be done.
func processTable() []process {
	entries, _ := os.ReadDir("/proc")
	var table []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// The fields of proc_pid_stat(5) from the third on, after the name.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 20 {
			continue
		}
		if state, threads := fields[0], fields[17]; state == "X" || state == "Z" && threads == "1" {
			continue
		}
		p := process{pid: pid}
		p.parent, _ = strconv.Atoi(fields[1])
		p.group, _ = strconv.Atoi(fields[2])
		p.startTime, _ = strconv.ParseUint(fields[19], 10, 64)
		table = append(table, p)
	}
	return table
}

// printsTo reports whether either output stream of a process is a given pipe.
func printsTo(pid int, pipe uint64) bool {
	descriptors := "/proc/" + strconv.Itoa(pid) + "/fd/"
	name := "pipe:[" + strconv.FormatUint(pipe, 10) + "]"
	for _, fd := range []string{"1", "2"} {
		if target, _ := os.Readlink(descriptors + fd); target == name {
			return true
		}
	}
	return false
}
