package record

import (
	"bytes"
	"cmp"
	"os"
	"slices"
	"strings"
)

// maskStart begins what stands for a secret in a record: {masked:NAME} for a
// variable's value, and {masked} for the credentials in a URL.
const maskStart = "{masked"

// Mask hides in text what a record would hide.
func Mask(text string) string { return secrets(nil).withEnv(os.Environ()).mask(text) }

// Unmask puts back the secrets that lookup knows, and names the others.
func Unmask(text string, lookup func(name string) (string, bool)) (unmasked string, missing []string) {
	for {
		before, rest, found := strings.Cut(text, maskStart)
		name, after, closed := strings.Cut(rest, "}")
		if !found || !closed {
			return unmasked + text, missing
		}
		value, ok := lookup(strings.TrimPrefix(name, ":"))
		if !ok {
			value, missing = maskStart+name+"}", append(missing, cmp.Or(strings.TrimPrefix(name, ":"), "a URL's credentials"))
		}
		unmasked, text = unmasked+before+value, after
	}
}

// Secrets are values to keep out of the files that leave this machine.
type Secrets struct{ values secrets }

// SecretsOf returns those of this process, and of a step that has not been masked.
func SecretsOf(step *Step) Secrets {
	all := secrets(nil).withEnv(os.Environ()).withEnv(step.Env).withCommand(step.Command)
	return Secrets{slices.DeleteFunc(all, func(s secret) bool { return strings.HasPrefix(s.value, maskStart) })}
}

// Any reports whether there is a secret to look for.
func (s Secrets) Any() bool { return len(s.values) > 0 }

// MaskFile hides the secrets in a file. A binary one keeps its offsets.
func (s Secrets) MaskFile(content []byte) []byte {
	binary := bytes.IndexByte(content, 0) >= 0
	for _, secret := range s.values {
		mask := maskStart + ":" + secret.name + "}"
		if binary {
			mask = strings.Repeat("*", len(secret.value))
		}
		content = bytes.ReplaceAll(content, []byte(secret.value), []byte(mask))
	}
	return content
}

func (s secrets) mask(text string) string {
	if start, end := findCredentials(text); end > 0 {
		var masked strings.Builder
		for ; end > 0; start, end = findCredentials(text) {
			masked.WriteString(text[:start] + maskStart + "}")
			text = text[end:]
		}
		text = masked.String() + text
	}
	var pairs []string
	for _, secret := range s {
		if strings.Contains(text, secret.value) {
			pairs = append(pairs, secret.value, maskStart+":"+secret.name+"}")
		}
	}
	if pairs == nil {
		return text
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func (s secrets) maskEntry(entry string) string {
	if name, value, _ := strings.Cut(entry, "="); value != "" && secretName(name) {
		return name + "=" + maskStart + ":" + name + "}"
	}
	return s.mask(entry)
}

// maskEach returns list itself unless mask changes one of its strings.
func maskEach(list []string, mask func(string) string) []string {
	masked, copied := list, false
	for i, text := range list {
		if hidden := mask(text); hidden != text {
			if !copied {
				masked, copied = slices.Clone(list), true
			}
			masked[i] = hidden
		}
	}
	return masked
}

// maskStep returns a copy of step without secrets. Paths of files stay as they
// are, since steps are found by them.
func (s secrets) maskStep(step Step) Step {
	s = s.withEnv(step.Env).withCommand(step.Command)
	for _, text := range [...]*string{&step.Command, &step.Description, &step.Opaque, &step.Reason, &step.Missed, &step.Uncached, &step.Header} {
		*text = s.mask(*text)
	}
	step.Env = maskEach(step.Env, s.maskEntry)
	step.Commands = slices.Clone(step.Commands)
	for i, command := range step.Commands {
		step.Commands[i].Args = maskEach(command.Args, s.mask)
	}
	step.Prepared = slices.Clone(step.Prepared)
	for i, file := range step.Prepared {
		step.Prepared[i].Content = []byte(s.mask(string(file.Content)))
	}
	if len(step.Output) > 0 {
		step.Output = []byte(s.mask(string(step.Output)))
	}
	return step
}
