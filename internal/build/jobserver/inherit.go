package jobserver

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/saggar-build/saggar/internal/base/process"
)

// OfRecipe connects a command of any recipe to its make's jobserver, or returns nil.
//
// Before 4.4, make's is a pipe, which only a recursive make inherits. Linux lets
// another process open that pipe anew, and so read it without blocking.
func OfRecipe(makeflags string) *Client {
	address, err := Find(makeflags)
	if err != nil {
		address = pipeOfMake(makeflags)
	}
	if address == "" {
		return nil
	}
	client, _ := Open(address)
	return client
}

func pipeOfMake(makeflags string) string {
	var read, write int
	_, named, _ := strings.Cut(makeflags, "--jobserver-")
	_, named, _ = strings.Cut(named, "=")
	if _, err := fmt.Sscanf(named, "%d,%d", &read, &write); err != nil {
		return ""
	}
	for pid := range process.AncestorsInSession() {
		if program, _ := os.Readlink(process.Path(pid, "exe")); strings.HasSuffix(program, "make") {
			path := process.Path(pid, "fd/"+strconv.Itoa(read))
			one, _ := os.Stat(path)
			// Only the jobserver's pipe has both of its ends under those numbers.
			if other, _ := os.Stat(process.Path(pid, "fd/"+strconv.Itoa(write))); os.SameFile(one, other) {
				return path
			}
			break
		}
	}
	return ""
}
