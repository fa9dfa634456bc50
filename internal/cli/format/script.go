package format

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/store/record"
)

// withScratch gives a real temporary folder to a step that never started, and
// whose commands still hold the placeholder.
func withScratch(s record.Step) *record.Step {
	scratch := filepath.Join(os.TempDir(), "saggar-"+s.ID)
	fill := func(text string) string {
		if strings.Contains(text, driver.Scratch) {
			s.Scratch = scratch
		}
		return strings.ReplaceAll(text, driver.Scratch, scratch)
	}
	s.Env, s.Commands = each(s.Env, fill), slices.Clone(s.Commands)
	for i, command := range s.Commands {
		s.Commands[i].Args = each(command.Args, fill)
	}
	return &s
}

func assignment(entry string) string {
	name, value, _ := strings.Cut(entry, "=")
	return quote(name) + "=" + quote(value)
}

func commandText(c record.Command) string {
	if c.Path == "" || len(c.Args) == 0 {
		return quoteAll(c.Args)
	}
	return quoteAll(append([]string{c.Path}, c.Args[1:]...))
}

// shellScript writes the commands so that they can be pasted into a shell,
// whose folder and variables the subshell leaves alone.
func shellScript(w io.Writer, s *record.Step) {
	fmt.Fprintln(w, "  (")
	launcher := ""
	if s.Pinned {
		launcher = `env -i "$@" `
		fmt.Fprintf(w, "    %s\n", strings.Join(append([]string{"set --"}, each(s.Env, assignment)...), " \\\n      "))
	}
	var lines []string
	if s.Scratch != "" {
		lines = append(lines, "mkdir -p "+quote(s.Scratch))
	}
	dir := s.Dir
	lines = append(lines, "cd "+quote(dir))
	for _, file := range s.Prepared {
		lines = append(lines, "printf %s "+quote(string(file.Content))+" > "+quote(file.Path))
	}
	for _, command := range s.Commands {
		if command.Dir != "" && command.Dir != dir {
			dir = command.Dir
			lines = append(lines, "cd "+quote(dir))
		}
		lines = append(lines, launcher+commandText(command))
	}
	fmt.Fprintf(w, "    %s\n  )\n", strings.Join(lines, " &&\n    "))
}

func windowsScript(w io.Writer, s *record.Step) {
	if s.Pinned {
		for _, entry := range s.Env {
			fmt.Fprintf(w, "  set \"%s\"\n", line(entry))
		}
	}
	for _, command := range s.Commands {
		fmt.Fprintf(w, "  cd /d \"%s\" && %s\n", line(command.Dir), line(commandText(command)))
	}
}
