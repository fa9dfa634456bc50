package record

import (
	"bytes"
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/toolchain"
)

// BuildVariables returns the entries of env that commonly affect a build. Only
// these belong in the record of an opaque step, whose environment is the
// caller's and may hold anything.
func BuildVariables(env []string) []string {
	return toolchain.Select(env, []string{
		"PATH", "PWD", "LANG", "LANGUAGE", "LC_*", "TZ", "TMPDIR", "TMP", "TEMP", "SOURCE_DATE_EPOCH",
		"CC", "CXX", "CPP", "FC", "AS", "AR", "LD", "NM", "RANLIB", "STRIP", "OBJCOPY", "LDSHARED",
		"CFLAGS", "CXXFLAGS", "CPPFLAGS", "FFLAGS", "ASFLAGS", "ARFLAGS", "LDFLAGS", "LDLIBS", "LIBS",
		"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX",
		"LD_LIBRARY_PATH", "LD_PRELOAD", "LD_RUN_PATH", "DYLD_LIBRARY_PATH", "PKG_CONFIG*", "CMAKE_*",
		"MAKEFLAGS", "MAX_JOBS", "NINJA_STATUS", "RUSTFLAGS",
		"PYTHONPATH", "PYTHONHOME", "PYTHONHASHSEED", "VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_BUILD_SYSROOT",
		"CUDA_HOME", "CUDA_PATH", "CUDACXX", "CUDAHOSTCXX", "CUDAFLAGS", "CUDAARCHS", "NVCC_*",
		"TORCH_CUDA_ARCH_LIST", "TORCH_EXTENSIONS_DIR", "ROCM_PATH", "HIP_PATH", "PYTORCH_ROCM_ARCH",
		"SDKROOT", "DEVELOPER_DIR", "MACOSX_DEPLOYMENT_TARGET", "ARCHFLAGS",
		"CL", "_CL_", "LINK", "_LINK_", "INCLUDE", "EXTERNAL_INCLUDE", "LIB", "LIBPATH", "VSLANG", "SystemRoot",
	})
}

// maskStart begins what stands for a secret in a record: {masked:NAME} for a
// variable's value, and {masked} for the credentials in a URL.
const maskStart = "{masked"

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
