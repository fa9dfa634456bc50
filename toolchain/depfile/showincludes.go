package depfile

import "bytes"

// EnglishPrefix starts the /showIncludes lines of a compiler that speaks English.
const EnglishPrefix = "Note: including file: "

// ShowIncludes splits the output of a compiler run with /showIncludes. The
// includes are the paths on the lines that start with prefix (EnglishPrefix if
// empty), as written, each once, in order. The rest is every other line, byte
// for byte, the source's name that cl.exe echoes included.
func ShowIncludes(output []byte, prefix string) (includes []string, rest []byte) {
	if prefix == "" {
		prefix = EnglishPrefix
	}
	seen := map[string]bool{}
	for len(output) > 0 {
		end, next := lineEnd(output)
		path, ok := bytes.CutPrefix(output[:end], []byte(prefix))
		switch path = bytes.TrimLeft(path, " "); {
		case !ok || len(path) == 0:
			rest = append(rest, output[:next]...)
		case !seen[string(path)]:
			include := string(path)
			seen[include] = true
			includes = append(includes, include)
		}
		output = output[next:]
	}
	return includes, rest
}

// lineEnd finds where the first line's text ends, and where the next starts.
func lineEnd(text []byte) (end, next int) {
	end = bytes.IndexAny(text, "\r\n")
	switch {
	case end < 0:
		return len(text), len(text)
	case bytes.HasPrefix(text[end:], []byte("\r\n")):
		return end, end + 2
	default:
		return end, end + 1
	}
}
