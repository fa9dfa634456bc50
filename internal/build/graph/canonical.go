package graph

import (
	"runtime"
	"strings"
)

const onWindows = runtime.GOOS == "windows"

// Canonical returns the one spelling of a path that a graph knows it by, which
// is ninja's: without "." parts or repeated slashes, and with ".." resolved by
// the text alone. On Windows backslashes become slashes. A path that is already
// canonical is returned without allocating.
func Canonical(path string) string { return canonical(path, onWindows) }

func canonical(path string, windows bool) string {
	path = tidy(path, windows)
	if windows {
		return strings.ReplaceAll(path, `\`, "/")
	}
	return path
}

func tidy(path string, windows bool) string {
	if isTidy(path, windows) {
		return path
	}
	separators := "/"
	if windows {
		separators = `/\`
	}
	root := len(path) - len(strings.TrimLeft(path, separators))
	if windows {
		root = min(root, 2) // a network path starts with two
	} else {
		root = min(root, 1)
	}
	out := append(make([]byte, 0, len(path)), path[:root]...)
	// Where each part that ".." could remove starts in out.
	starts := make([]int, 0, 32)
	for rest := path[root:]; rest != ""; {
		name, part := rest, rest
		if end := strings.IndexAny(rest, separators); end >= 0 {
			name, part = rest[:end], rest[:end+1]
		}
		rest = rest[len(part):]
		switch {
		case name == "" || name == ".":
		case name != "..":
			starts = append(starts, len(out))
			out = append(out, part...)
		case len(starts) > 0:
			out, starts = out[:starts[len(starts)-1]], starts[:len(starts)-1]
		default:
			out = append(out, part...)
		}
	}
	if len(out) > root && strings.IndexByte(separators, out[len(out)-1]) >= 0 {
		out = out[:len(out)-1]
	}
	if len(out) == 0 {
		return "."
	}
	if string(out) == path {
		return path
	}
	return string(out)
}

// isTidy recognises the paths that tidy would leave alone, short of rare ones
// such as "/../a".
func isTidy(path string, windows bool) bool {
	isSeparator := func(c byte) bool { return c == '/' || windows && c == '\\' }
	start := 0
	for strings.HasPrefix(path[start:], "..") && start+2 < len(path) && isSeparator(path[start+2]) {
		start += 3
	}
	if start == 0 && path != "" && isSeparator(path[0]) {
		start = 1
		if windows && len(path) > 1 && isSeparator(path[1]) {
			start = 2
		}
	}
	for end := start; end <= len(path); end++ {
		if end < len(path) && !isSeparator(path[end]) {
			continue
		}
		if end-start <= 2 {
			if name := path[start:end]; name == "" || name == "." || name == ".." {
				return path == "" || path == "." || path == ".." || path == "/"
			}
		}
		start = end + 1
	}
	return true
}
