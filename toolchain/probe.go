package toolchain

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

// probeTimeout is generous because a compiler's first start from a network
// file system can take tens of seconds.
const probeTimeout = 2 * time.Minute

// Probe runs the program at the absolute path args[0], in dir and in the C
// locale, and returns its standard output and standard error together. The
// output is returned after a failure too, since some tools describe themselves
// only in a usage error.
func Probe(ctx context.Context, dir string, env []string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Env = Setenv(env, "LC_ALL=C", "LANGUAGE=")
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if err != nil {
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		// An argument may be a whole script.
		command, _, _ := strings.Cut(strings.Join(args, " "), "\n")
		return output, fmt.Errorf("%s: %w", command, err)
	}
	return output, nil
}

// IsScript reports whether a file is text for an interpreter, rather than a
// binary. A file that cannot be read is not a script.
func IsScript(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, 128)
	n, _ := io.ReadFull(file, head)
	// Every executable format has a zero byte in its header.
	return bytes.HasPrefix(head, []byte("#!")) || n > 0 && bytes.IndexByte(head[:n], 0) < 0
}

// SameFile reports whether two paths lead to one existing file.
func SameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}
