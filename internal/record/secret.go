package record

import (
	"cmp"
	"slices"
	"strings"
)

// minSecretLength is the shortest value that is looked for in other text.
// Masking every "1" or "false" would ruin the record and protect nothing.
const minSecretLength = 6

type secret struct{ name, value string }

// secrets are the values to mask, longest first, since one may hold another.
type secrets []secret

// with returns s and the secrets that a variable holds. It does not change s.
func (s secrets) with(name, value string) secrets {
	if !secretName(name) {
		start, end := findCredentials(value)
		// Elsewhere a URL's password may appear alone.
		value = value[start:end]
		if _, password, ok := strings.Cut(value, ":"); ok {
			value = password
		}
	}
	if len(value) < minSecretLength || slices.ContainsFunc(s, func(old secret) bool { return old.value == value }) {
		return s
	}
	s = append(slices.Clip(s), secret{name, value})
	slices.SortStableFunc(s, func(a, b secret) int { return cmp.Compare(len(b.value), len(a.value)) })
	return s
}

func (s secrets) withEnv(env []string) secrets {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		s = s.with(name, value)
	}
	return s
}

// withCommand adds the secrets that a command line itself assigns, as in
// "API_TOKEN=value tool --password=value". Macros and other options with one
// dash are part of the program being built, and stay.
func (s secrets) withCommand(line string) secrets {
	for {
		before, after, found := strings.Cut(line, "=")
		if !found {
			return s
		}
		line = after
		name := before[strings.LastIndexAny(before, " \t\"';&|(")+1:]
		option, long := strings.CutPrefix(name, "--")
		if long && option != "key" {
			name = option
		} else if name == "" || name[0] == '-' || name[0] == '/' {
			continue
		}
		if !secretName(name) {
			continue
		}
		ends := " \t\"';&|)"
		if after != "" && (after[0] == '"' || after[0] == '\'') {
			ends, after = after[:1], after[1:]
		}
		if end := strings.IndexAny(after, ends); end >= 0 {
			after = after[:end]
		}
		if !strings.HasPrefix(after, "$") {
			s = s.with(name, after)
		}
	}
}

// secretName goes by whole words where a part would mislead: TOKENIZERS_PARALLELISM
// and GIT_AUTHOR_NAME are no secrets, nor is the place of one, as SSH_AUTH_SOCK.
func secretName(name string) bool {
	secret, words := false, 0
	name = strings.ToUpper(name)
	for name != "" {
		word := name
		if end := strings.IndexAny(name, "_-."); end >= 0 {
			word, name = name[:end], name[end+1:]
		} else {
			name = ""
		}
		words++
		switch last := name == ""; word {
		case "FILE", "PATH", "DIR", "SOCK":
			secret = secret && !last
		case "PASS", "PWD", "PAT":
			secret = secret || last && words > 1
		case "AUTH", "AUTHORIZATION", "COOKIE":
			secret = true
		case "REMOTE":
			secret = secret || name == "HEADERS"
		default:
			word = strings.TrimRight(word, "0123456789")
			for _, ending := range [...]string{"KEY", "KEYS", "TOKEN"} {
				secret = secret || strings.HasSuffix(word, ending)
			}
			for _, part := range [...]string{"SECRET", "PASSW", "PASSPHRASE", "CREDENTIAL"} {
				secret = secret || strings.Contains(word, part)
			}
		}
	}
	return secret
}

// findCredentials returns the range of the first user and password in a URL in
// text, or an empty range. Over HTTP a user alone counts, since tokens go there.
func findCredentials(text string) (start, end int) {
	for {
		scheme := strings.Index(text[start:], "://")
		if scheme < 0 {
			return 0, 0
		}
		before := text[:start+scheme]
		start += scheme + len("://")
		authority := text[start:]
		if stop := strings.IndexAny(authority, "/ \t\r\n\"'"); stop >= 0 {
			authority = authority[:stop]
		}
		at := strings.LastIndexByte(authority, '@')
		if at > 0 && (strings.Contains(authority[:at], ":") || strings.HasSuffix(strings.TrimSuffix(before, "s"), "http")) {
			return start, start + at
		}
	}
}
