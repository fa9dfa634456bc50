package secret

import (
	"strings"
)

// finding is a secret, and where it was found.
type finding struct {
	name, value string
	// label is the text just before the value. A short value is masked only there.
	label string
	// parts are stretches of the value that are masked on their own too.
	parts []span
	// onlyParts leaves what lies between the parts, such as the quotes around a key's lines.
	onlyParts bool
}

type span struct{ start, end int }

// finder collects the secrets that text labels.
type finder struct {
	found []finding
	// inCode is set for sources and for what tools print, where "token = next" is
	// code. A value then has to look like a secret, or stand as a setting does.
	inCode bool
}

func (f *finder) add(name, label, value string, l level) {
	if l != none && !ordinary(name, value, l) {
		f.found = append(f.found, finding{name: strings.ToUpper(name), label: label, value: value})
	}
}

// text searches a file, or what a step printed.
func (f *finder) text(text string) {
	f.privateKeys(text)
	for line := range strings.Lines(text) {
		if !hasStem(line) {
			continue
		}
		line = strings.TrimRight(line, "\r\n")
		if !f.inCode || line[0] == '-' || strings.Contains(line, " -") {
			f.command(line, 0)
		}
		f.pairs(line)
	}
}

// pairs finds NAME=value, "name": "value", #define NAME value and the like, and
// the credentials in URLs.
func (f *finder) pairs(line string) {
	f.urls(line)
	for i := 0; i < len(line); {
		start := i
		for i < len(line) && isNameByte(line[i]) {
			i++
		}
		if i == start {
			i++
		} else if l := levelOf(nameOf(line[start:i])); l != none {
			i = f.pair(line, start, i, l)
		}
	}
}

// pair reads the value that follows the label line[start:end], if one does, and
// returns where the search goes on.
func (f *finder) pair(line string, start, end int, l level) int {
	label, before := line[start:end], line[:start]
	name := nameOf(label)
	rest, separator := cutSeparator(line[end:], label, before)
	if separator == "" {
		f.neighbour(name, line[end:], l)
		return end
	}
	isHeader := separator == ":" && (strings.Contains(name, "-") || strings.EqualFold(name, "authorization")) || strings.EqualFold(name, "bearer")
	rest = cutScheme(rest)
	value, after, quoted := cutValue(rest)
	if quoted {
		value = cutScheme(value)
	}
	isSetting := isHeader && l > doubtful || separator == ">" ||
		line[end] == '=' && (label[0] == '-' || label == strings.ToUpper(label) || strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&"))
	isCode := !quoted && (separator == " " && !isHeader || strings.ContainsAny(value, "([{") || strings.HasPrefix(after, ",") || value == strings.ToUpper(value) && isPhrase(value))
	var believed bool
	switch {
	case !f.inCode && (separator != ":" || quoted || isHeader || strings.TrimRight(before, " \t") == ""):
		believed = true
	case isCode:
	case isSetting:
		believed = true
	case l == doubtful, strings.ContainsAny(value, " \t"), !quoted && !endsLine(after):
	case quoted && l == certain && !hasStem(value):
		believed = len(value) >= minLength
	default:
		believed = looksGenerated(value)
	}
	if believed {
		f.add(name, line[start:len(line)-len(rest)], value, l)
	}
	return len(line) - len(after)
}

// maxNeighbour bounds the text that neighbour reads, since the search goes over it again.
const maxNeighbour = 256

// neighbour finds a value that only follows its label: set(NAME "value"),
// name{"value"}, setenv("NAME", "value"), or the "password value" of a netrc.
func (f *finder) neighbour(name, text string, l level) {
	rest, _ := strings.CutPrefix(text[:min(len(text), maxNeighbour)], `",`)
	if rest = strings.TrimLeft(rest, " \t({"); l == doubtful || strings.HasPrefix(text, rest) {
		return
	}
	value, after, quoted := cutValue(rest)
	isNetrc := name == "password" && text[0] == ' ' && endsLine(after) && !strings.ContainsAny(value, "([{=")
	if (quoted || isNetrc) && looksGenerated(value) && !strings.ContainsAny(value, " \t") {
		f.add(name, "", value, l)
	}
}

func looksGenerated(value string) bool { return len(value) >= 8 && !isPhrase(value) }

// endsLine allows a comment.
func endsLine(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	return text == "" || text[0] == '#'
}

// cutSeparator takes off what stands between a label and its value. separator is
// empty if no value follows.
func cutSeparator(text, label, before string) (rest, separator string) {
	trimmed := strings.TrimLeft(text, " \t")
	if trimmed != text && (strings.EqualFold(label, "bearer") || strings.HasSuffix(strings.TrimRight(before, " \t"), "define")) {
		return trimmed, " "
	}
	if rest, ok := strings.CutPrefix(text, ">"); ok && strings.HasSuffix(before, "<") {
		return rest, ">"
	}
	length := len(text)
	text = strings.TrimLeft(strings.TrimPrefix(text, ":STRING"), `\"'[] `+"\t")
	for _, separator := range [...]string{"==", "::", "://", ":=", "?=", "=>", "=", ":"} {
		if rest, ok := strings.CutPrefix(text, separator); ok {
			if separator == "==" || separator == "::" || separator == "://" {
				break
			}
			// "NAME= tool" sets nothing.
			if spaced := len(text) < length; separator == "=" && !spaced {
				return rest, separator
			}
			return strings.TrimLeft(rest, " \t"), separator
		}
	}
	return "", ""
}

// cutScheme takes off the word that starts an HTTP authorization.
func cutScheme(text string) string {
	for _, scheme := range [...]string{"bearer ", "basic ", "token "} {
		if len(text) > len(scheme) && strings.EqualFold(text[:len(scheme)], scheme) {
			return strings.TrimLeft(text[len(scheme):], " ")
		}
	}
	return text
}

// cutValue reads a value up to its closing quote, which may be escaped as the
// opening one is, or else up to the end of its word.
func cutValue(text string) (value, after string, quoted bool) {
	escapes := len(text) - len(strings.TrimLeft(text, `\`))
	if escapes == len(text) || text[escapes] != '"' && text[escapes] != '\'' {
		end := endOf(text, " \t\r\n\"'&;,)<>")
		return strings.TrimRight(text[:end], `\`), text[end:], false
	}
	quote, text := text[escapes], text[escapes+1:]
	backslashes := 0
	for i := range len(text) {
		if text[i] == quote && backslashes%(2*escapes+2) == escapes {
			return text[:i-escapes], text[i+1:], true
		}
		if backslashes++; text[i] != '\\' {
			backslashes = 0
		}
	}
	return text, "", true
}

// endOf returns where the first of some characters is, or the length of text.
func endOf(text, characters string) int {
	if end := strings.IndexAny(text, characters); end >= 0 {
		return end
	}
	return len(text)
}

// urlCredentials names the user and password in a URL.
const urlCredentials = "URL_CREDENTIALS"

// urls counts a user alone over HTTP, since tokens go there.
func (f *finder) urls(text string) {
	for {
		scheme, rest, ok := strings.Cut(text, "://")
		if !ok {
			return
		}
		end := endOf(rest, "/ \t\r\n\"")
		// What follows a colon and is no port is a password, which may hold a slash.
		if _, port, ok := strings.Cut(rest[:end], ":"); ok && !isNumber(port) && !strings.ContainsAny(rest[:end], "@[$%{<") {
			end += endOf(rest[end:], ":?# \t\r\n\"")
			end = min(end, endOf(rest[:end], "@")+1)
		}
		text = rest[end:]
		if at := strings.LastIndexByte(rest[:end], '@'); at <= 0 {
			continue
		} else if strings.Contains(rest[:at], ":") {
			f.credentials("://", rest[:at])
		} else if strings.HasSuffix(strings.TrimSuffix(scheme, "s"), "http") {
			f.add(urlCredentials, "://", rest[:at], likely)
		}
	}
}

// credentials takes USER:PASSWORD. Either half may appear alone elsewhere.
func (f *finder) credentials(label, value string) {
	user, password, _ := strings.Cut(value, ":")
	switch {
	case !ordinary("", password, certain):
		f.found = append(f.found, finding{name: urlCredentials, label: label, value: value, parts: []span{{len(user) + 1, len(value)}}})
	case !isPhrase(user):
		f.add(urlCredentials, label, user, likely)
	}
}
