package msvc

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/winargs"
)

const (
	// longestCommand is a little under the 32,767 characters that Windows allows,
	// which leaves room for the scratch folder's real name.
	longestCommand = 32000

	// The most response files, and bytes in each, that a command may have.
	maxResponseFiles = 64
	maxResponseBytes = 64 << 20
)

// commandLine is every argument that a tool sees, its own name apart.
type commandLine struct {
	args          []string
	responseFiles []string
}

// optionVariables names the variables that a tool puts before and after its
// arguments.
func optionVariables(family string) []string {
	switch family {
	case cl, clangCL:
		return []string{"CL", "_CL_"}
	case link, lldLink:
		return []string{"LINK", "_LINK_"}
	}
	return nil
}

// expand adds a tool's option variables to its command, and reads its response
// files.
func expand(family string, command driver.Command) (commandLine, error) {
	if len(command.Args) == 0 {
		return commandLine{}, errors.New("the command is empty")
	}
	args := command.Args[1:]
	// Under /lib a linker is the librarian, which has no such variables.
	if names := optionVariables(family); names != nil && kindOf(family, args) != driver.Archive {
		args = slices.Concat(
			winargs.Fields(toolchain.Getenv(command.Env, names[0])), args,
			winargs.Fields(toolchain.Getenv(command.Env, names[1])))
	}
	var line commandLine
	err := line.add(family, command.Dir, args)
	return line, err
}

func (l *commandLine) add(family, dir string, args []string) error {
	for _, arg := range args {
		path, ok := strings.CutPrefix(arg, "@")
		if !ok {
			l.args = append(l.args, arg)
			continue
		}
		if len(l.responseFiles) == maxResponseFiles {
			return fmt.Errorf("the command has more than %d response files", maxResponseFiles)
		}
		l.responseFiles = append(l.responseFiles, path)
		content, err := readResponseFile(family, toolchain.Abs(dir, path))
		if err != nil {
			return fmt.Errorf("cannot read the response file: %w", err)
		}
		if err := l.add(family, dir, content); err != nil {
			return err
		}
	}
	return nil
}

func readResponseFile(family, path string) ([]string, error) {
	content, err := toolchain.ReadFile(path, maxResponseBytes)
	if err != nil {
		return nil, err
	}
	var args []string
	// An argument, quoted or not, ends with its line.
	for line := range strings.Lines(decode(family, content)) {
		if (family == lib || family == link) && strings.HasPrefix(strings.TrimSpace(line), ";") {
			continue
		}
		args = append(args, winargs.Fields(strings.TrimRight(line, "\r\n"))...)
	}
	return args, nil
}

// shortenCommand moves the arguments of a command that is too long for Windows into a
// response file in the scratch folder.
func shortenCommand(family string, args []string, dir, scratch string) ([]string, []driver.File, error) {
	if len(winargs.Join(args)) <= longestCommand {
		return args, nil, nil
	}
	// Response files cannot nest, so the command's own are written out in it.
	var line commandLine
	if err := line.add(family, dir, args[1:]); err != nil {
		return nil, nil, err
	}
	short := []string{args[0]}
	if isSwitch(line.args[0], "lib") {
		short, line.args = append(short, line.args[0]), line.args[1:]
	}
	// A compiler's option and its value must share a line. The linker's lines
	// have a limit.
	separator := "\r\n"
	if kindOf(family, nil) == driver.Compile {
		separator = " "
	}
	var text strings.Builder
	for _, arg := range line.args {
		if !utf8.ValidString(arg) || strings.ContainsAny(arg, "\r\n") {
			return args, nil, nil
		}
		text.WriteString(winargs.Quote(arg) + separator)
	}
	file := driver.File{Path: scratch + string(os.PathSeparator) + "arguments.rsp", Content: toUTF16(text.String())}
	return append(short, "@"+file.Path), []driver.File{file}, nil
}
