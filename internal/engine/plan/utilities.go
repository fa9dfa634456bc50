package plan

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/shell"
	"github.com/saggar-build/saggar/toolchain"
)

// Tail is the file utilities that end a step's command, as strip ends a link. They run
// as under ninja each time, after a hit too, so nothing has to be known of what they do.
type Tail struct {
	// Name is the first one's, and Line is for the shell, in the step's Dir.
	Name, Line string
	// Whole is the step as it was written. The step's own Invocation declares no
	// output, since any of them may be the tail's.
	Whole *Invocation
}

var binutil = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|-)(strip|objcopy)(-[0-9.]+)?$`) })

// isUtility reports whether a command only copies, edits or names files, and so
// runs nothing that the build has made.
func isUtility(args []string) bool {
	switch name := toolchain.ProgramName(args[0]); name {
	case "cp", "mv", "ln", "rm", "mkdir", "touch", "chmod", "echo", "patchelf", "chrpath", "dsymutil", "install_name_tool":
		return true
	case "cmake":
		return len(args) > 2 && args[1] == "-E" && (strings.HasPrefix(args[2], "copy") || slices.Contains([]string{
			"cmake_symlink_executable", "cmake_symlink_library", "cmake_transform_depfile", "create_hardlink", "create_symlink",
			"cmake_echo_color", "echo", "echo_append", "make_directory", "remove", "remove_directory", "rename", "rm", "touch", "touch_nocreate", "true",
		}, args[2]))
	default:
		return binutil().MatchString(name)
	}
}

func isFiller(args []string) bool {
	_, changesFolder := changedFolder(args)
	return changesFolder || args[0] == ":" || args[0] == "true"
}

// madeFolders recognises the ways in which a chain makes its outputs' folders.
func madeFolders(args []string) ([]string, bool) {
	var paths []string
	switch name := toolchain.ProgramName(args[0]); {
	case name == "mkdir" && len(args) > 2 && args[1] == "-p":
		paths = args[2:]
	case name == "cmake" && len(args) > 3 && args[1] == "-E" && args[2] == "make_directory":
		paths = args[3:]
	}
	return paths, len(paths) > 0 && !slices.ContainsFunc(paths, func(path string) bool { return path == "" || path[0] == '-' })
}

// allowsUtilities is false for a step that is to be sealed or confined as a whole.
func (s *Step) allowsUtilities() bool {
	return !s.Invocation.Hermetic && s.Planner.Settings.Hermetic != config.HermeticStrict
}

// cutTail splits off the utilities at the end of a chain.
func cutTail(parts []shell.Call) (rest []shell.Call, tail *Tail) {
	start, name := len(parts), ""
	var commands [][]string
	for ; start > 0; start-- {
		part := parts[start-1]
		if len(part.Env) > 0 || part.Stdout != "" || !isFiller(part.Args) && !isUtility(part.Args) {
			break
		}
		if commands = slices.Insert(commands, 0, part.Args); !isFiller(part.Args) {
			name = toolchain.ProgramName(part.Args[0])
		}
	}
	if name == "" {
		return parts, nil
	}
	return parts[:start], &Tail{Name: name, Line: shell.Join(commands...)}
}

// setTail leaves the step with the outputs that its drivers name.
func (s *Step) setTail(tail *Tail) {
	inner := *s.Invocation
	inner.Outputs, inner.Depfile = nil, ""
	tail.Whole, s.Tail, s.Invocation = s.Invocation, tail, &inner
}

// Start makes the folders that the chain would, and plans its calls.
func (s *Step) Start(ctx context.Context) (*Node, error) {
	for _, folder := range s.folders {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return nil, &Opaque{Reason: err.Error(), Transient: true}
		}
	}
	n, err := s.PlanForChosenGPUs(ctx)
	if err == nil && s.Tail != nil {
		n.Name = s.Tail.Whole.Name()
	}
	return n, err
}
