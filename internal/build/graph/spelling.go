package graph

import "strings"

// Mention returns the id of a path as a manifest wrote it, adding the file if it
// is new. The graph keeps no reference to the string.
func (g *Graph) Mention(path string) FileID { return g.mention(path, onWindows) }

func (g *Graph) mention(path string, windows bool) FileID {
	path = tidy(path, windows)
	if !windows || !strings.Contains(path, `\`) {
		return g.admit(g.paths.InternCopy(path))
	}
	known := g.NumFiles()
	id := g.Intern(strings.ReplaceAll(path, `\`, "/"))
	if int(id) >= known {
		var backslashes uint64
		for i, bit := 0, uint64(1); i < len(path); i++ {
			if path[i] == '\\' {
				backslashes |= bit
			}
			if path[i] == '\\' || path[i] == '/' {
				bit <<= 1
			}
		}
		g.backslashes = append(g.backslashes, make([]uint64, int(id)+1-len(g.backslashes))...)
		g.backslashes[id] = backslashes
	}
	return id
}

// Spelling is a file's path as it goes into a command. On Windows that has the
// separators of its first Mention; elsewhere it is Path.
func (d *Declared) Spelling(id FileID) string {
	if int(id) >= len(d.backslashes) || d.backslashes[id] == 0 {
		return d.Path(id)
	}
	path, backslashes := []byte(d.Path(id)), d.backslashes[id]
	for i, c := range path {
		if c == '/' {
			if backslashes&1 != 0 {
				path[i] = '\\'
			}
			backslashes >>= 1
		}
	}
	return string(path)
}

// AppendQuoted appends a path as one word of a command for this system. The
// quoting is ninja's to the byte, since commands are compared by their hash.
func AppendQuoted(command []byte, path string) []byte {
	if onWindows {
		return appendQuotedForWindows(command, path)
	}
	return appendQuotedForShell(command, path)
}

func appendQuotedForShell(command []byte, path string) []byte {
	for i := range len(path) {
		c := path[i]
		if 'a' <= c|0x20 && c|0x20 <= 'z' || '-' <= c && c <= '9' || c == '_' || c == '+' {
			continue
		}
		command = append(command, '\'')
		command = append(command, strings.ReplaceAll(path, `'`, `'\''`)...)
		return append(command, '\'')
	}
	return append(command, path...)
}

func appendQuotedForWindows(command []byte, path string) []byte {
	if !strings.ContainsAny(path, ` "`) {
		return append(command, path...)
	}
	command = append(command, '"')
	// Backslashes are doubled only where a quote follows them.
	run := 0
	for i := range len(path) {
		if path[i] == '"' {
			command = append(command, strings.Repeat(`\`, run+1)...)
		}
		if run++; path[i] != '\\' {
			run = 0
		}
		command = append(command, path[i])
	}
	return append(append(command, strings.Repeat(`\`, run)...), '"')
}
