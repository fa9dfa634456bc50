package bundle

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/base/secret"
	"github.com/saggar-build/saggar/internal/base/shell"
	"github.com/saggar-build/saggar/internal/inspect/replay"
)

const scriptHead = `#!/bin/sh
# Runs one step of a build again, on the files under root/.
# Arguments are added to its command, and $COMPILER names another compiler.
set -eu
case $0 in */*) here=${0%/*} ;; *) here=. ;; esac
here=$(CDPATH= cd -- "$here" && pwd -P)
root=$here/root
`

const findTool = `
# The recorded program if it is here, or else one of its name.
find_tool() {
  if [ -x "$1" ]; then printf '%s\n' "$1"; return; fi
  command -v "${1##*/}" || { printf 'run.sh: %s is not installed\n' "${1##*/}" >&2; exit 127; }
}
`

const checkRoot = `
# The folder's name becomes part of a shell line.
case $root in *[!A-Za-z0-9_./+-]*)
  echo 'run.sh: unpack this bundle in a folder whose path has only letters, digits and _./+-' >&2
  exit 125 ;;
esac
`

// script writes run.sh. All that comes from the build is in single quotes, and
// none of it in a comment.
func script(s *replay.Subject, mover *replay.Mover) []byte {
	var text []byte
	secrets := scriptSecrets{refs: s.Secrets}
	if s.IsShellLine() {
		text = append(text, checkRoot...)
	} else if !s.Whole {
		text = append(text, findTool...)
	}
	launcher := []string{"env"}
	if s.Pinned {
		launcher[0] = "env -i"
	}
	for _, entry := range mover.Env(s.Env, replay.RootMark) {
		switch name, _, _ := strings.Cut(entry, "="); {
		case name == "PATH":
			launcher = append(launcher, secrets.quote(entry)+`:"$PATH"`)
		case name == "TMPDIR", name == "LD_LIBRARY_PATH" && s.Whole, strings.HasPrefix(name, "-"):
		default:
			launcher = append(launcher, secrets.quote(entry))
		}
	}
	launcher = append(launcher, quote("TMPDIR="+replay.Below(replay.RootMark, s.Scratch)))
	if s.Whole {
		launcher = append(launcher, `LD_LIBRARY_PATH="$here/libraries"`)
	}
	text = fmt.Appendf(text, "\nrun() {\n  %s \\\n    \"$@\"\n}\n", strings.Join(launcher, " \\\n    "))
	for _, file := range s.Prepared {
		if content := string(moveArguments(s, mover, file.Content)); len(secret.Names(content)) > 0 {
			text = fmt.Appendf(text, "\nprintf %%s %s > %s\n", secrets.quote(content), quote(replay.Below(replay.RootMark, file.Path)))
		}
	}

	for i, command := range s.Commands {
		program := quote(command.Path)
		if !s.IsShellLine() {
			found := "$(find_tool " + program + ")"
			if s.Whole {
				found = quote(replay.Below(replay.RootMark, filepath.Clean(command.Path)))
			}
			text = fmt.Appendf(text, "\ntool=%s\n", map[bool]string{true: "${COMPILER:-}", false: "''"}[i == 0])
			text = fmt.Appendf(text, "[ -n \"$tool\" ] || tool=%s", found)
			program = `"$tool"`
		}
		words := []string{"run " + program}
		for _, arg := range command.Args[1:] {
			words = append(words, secrets.quote(mover.Text(arg, replay.RootMark)))
		}
		words = append(words, each(s.Fallback[i], quote)...)
		if i == 0 && !s.IsShellLine() {
			words = append(words, `"$@"`)
		}
		text = fmt.Appendf(text, "\ncd %s\n%s\n", quote(replay.Below(replay.RootMark, command.Dir)), wrap(words))
	}
	return slices.Concat([]byte(scriptHead), secrets.preamble(s.Altered), text)
}

// quote spells a word in which RootMark stands for the script's $root.
func quote(word string) string {
	parts := strings.Split(word, replay.RootMark)
	for i, part := range parts {
		if part != "" || len(parts) == 1 {
			parts[i] = strings.TrimPrefix(shell.QuotePOSIX(":", part), ": ")
		}
	}
	return strings.Join(parts, `"$root"`)
}

const lineWidth = 100

func wrap(words []string) string {
	lines := slices.Clone(words[:1])
	for _, word := range words[1:] {
		if last := &lines[len(lines)-1]; len(*last)+len(word) < lineWidth {
			*last += " " + word
		} else {
			lines = append(lines, "  "+word)
		}
	}
	return strings.Join(lines, " \\\n")
}
