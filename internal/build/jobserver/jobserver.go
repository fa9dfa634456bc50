// Package jobserver is a client of GNU make's jobserver, by which the builds in
// one process tree share a number of job slots.
package jobserver

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
)

// Find returns the address of the jobserver that a value of MAKEFLAGS names, or
// "" if there is none. The error, in ninja's words, is for one that we cannot use.
func Find(makeflags string) (string, error) {
	words := strings.Fields(makeflags)
	// The first word holds make's one-letter options. Under -n nothing is to run.
	if len(words) > 0 && words[0][0] != '-' && strings.Contains(words[0], "n") {
		return "", nil
	}
	var address string
	var pipe bool
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		if name != "--jobserver-auth" && name != "--jobserver-fds" {
			continue
		}
		var read, write int
		if _, err := fmt.Sscanf(value, "%d,%d", &read, &write); err == nil {
			// A negative descriptor withdraws the jobserver.
			address, pipe = "", read >= 0 && write >= 0
		} else if name == "--jobserver-fds" {
			return "", errors.New("Invalid file descriptor pair [" + value + "]")
		} else {
			address, pipe = value, false
		}
	}
	if pipe {
		// Reading such a pipe without blocking would change it for make as well.
		return "", unsupported("Pipe-based protocol", "")
	}
	isFIFO, onWindows := strings.HasPrefix(address, fifoPrefix), runtime.GOOS == "windows"
	switch {
	case isFIFO && onWindows:
		return "", unsupported("FIFO mode", " on Windows")
	case !isFIFO && !onWindows && address != "":
		return "", unsupported("Semaphore mode", " on Posix")
	}
	return address, nil
}

func unsupported(what, where string) error {
	return errors.New(what + " is not supported" + where + "!")
}

// fifoPrefix starts the address of a named pipe. Any other names a semaphore.
const fifoPrefix = "fifo:"
