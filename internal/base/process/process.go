// Package process tells what Linux's /proc says of other processes. Elsewhere, and
// of one that has ended or is hidden, it tells nothing.
package process

import (
	"iter"
	"os"
	"strconv"
	"strings"
)

// Path returns the path of an entry of a process, such as "exe" or "fd/1".
func Path(pid int, entry string) string { return "/proc/" + strconv.Itoa(pid) + "/" + entry }

func read(pid int, entry string) string {
	data, _ := os.ReadFile(Path(pid, entry))
	return string(data)
}

func list(pid int, entry string) []string {
	if text := read(pid, entry); text != "" {
		return strings.Split(strings.TrimSuffix(text, "\x00"), "\x00")
	}
	return nil
}

// Args returns its command line.
func Args(pid int) []string { return list(pid, "cmdline") }

// Environ returns the environment that it started with.
func Environ(pid int) []string { return list(pid, "environ") }

// Status returns the fields of proc_pid_stat(5) from the third on, or nil.
func Status(pid int) []string {
	text := read(pid, "stat")
	if fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:]); len(fields) > 19 {
		return fields
	}
	return nil
}

// Ancestors yields the processes above this one, the nearest first.
func Ancestors() iter.Seq[int] {
	return func(yield func(int) bool) {
		for pid := os.Getppid(); pid > 0 && yield(pid); {
			status := Status(pid)
			if status == nil {
				return
			}
			pid, _ = strconv.Atoi(status[1])
		}
	}
}

// AncestorsInSession is Ancestors, up to the leader of this process's session.
func AncestorsInSession() iter.Seq[int] {
	return func(yield func(int) bool) {
		const session = 3
		for own, pid := Status(os.Getpid()), os.Getppid(); own != nil; {
			status := Status(pid)
			if status == nil || status[session] != own[session] || !yield(pid) {
				return
			}
			pid, _ = strconv.Atoi(status[1])
		}
	}
}

// Children returns those that any of its threads has started.
func Children(pid int) (children []int) {
	threads, _ := os.ReadDir(Path(pid, "task"))
	for _, thread := range threads {
		for word := range strings.FieldsSeq(read(pid, "task/"+thread.Name()+"/children")) {
			if child, err := strconv.Atoi(word); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}
