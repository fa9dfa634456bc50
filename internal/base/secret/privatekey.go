package secret

import "strings"

// minKeyLine is the shortest first line of a key's body. A program that only
// parses keys has the marker, and code after it.
const minKeyLine = 12

// privateKeys finds the bodies of PEM, OpenSSH and PGP keys, also where their lines
// are quoted in a source or escaped in JSON.
func (f *finder) privateKeys(text string) {
	for {
		before, rest, ok := strings.Cut(text, "PRIVATE KEY")
		if !ok {
			return
		}
		text = strings.TrimLeft(strings.TrimPrefix(rest, " BLOCK"), " ")
		if !strings.HasPrefix(text, "--") || !strings.Contains(before[max(0, len(before)-24):], "BEGIN ") {
			continue
		}
		text = strings.TrimLeft(text, "-")
		if lines := keyLines(text); len(lines) > 0 {
			body := span{lines[0].start, lines[len(lines)-1].end}
			for i := range lines {
				lines[i] = span{lines[i].start - body.start, lines[i].end - body.start}
			}
			f.found = append(f.found, finding{name: "PRIVATE_KEY", value: text[body.start:body.end], parts: lines, onlyParts: true})
			text = text[body.end:]
		}
	}
}

// keyLines returns the runs of base64 that text starts with.
func keyLines(text string) (lines []span) {
	for i := 0; i < len(text); {
		start := i
		for i < len(text) && (isLetter(text[i]) || isDigit(text[i]) || strings.IndexByte("+/=", text[i]) >= 0) {
			i++
		}
		switch run := text[start:i]; {
		case run == "" && text[i] == '\\' && i+1 < len(text) && (text[i+1] == 'n' || text[i+1] == 'r'):
			i += 2
		case run == "" && strings.IndexByte(" \t\r\n\\\"',#*", text[i]) >= 0:
			i++
		case run == "+" || run == "//":
		case len(lines) == 0 && keyHeaders[run]:
			end := strings.IndexAny(text[i:], "\n\\")
			if end < 0 {
				return nil
			}
			i += end
		case run == "", len(lines) == 0 && (len(run) < minKeyLine || isWord(run)):
			return lines
		case len(run) < minLength && len(lines) > 0:
			// The last line, or a checksum. Alone it is too short to look for.
			return lines
		default:
			lines = append(lines, span{start, i})
		}
	}
	return lines
}

// keyHeaders start the lines that may come before a body.
var keyHeaders = wordSet("Proc DEK Version Comment")
