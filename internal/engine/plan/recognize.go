package plan

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/shell"
	"github.com/saggar-build/saggar/internal/engine/registry"
	"github.com/saggar-build/saggar/toolchain"
)

// Step is a step whose command is a chain of known tools and harmless parts,
// or one that opted in to being hermetic and so has no calls.
type Step struct {
	Planner    *Planner
	Invocation *Invocation
	// Dir is the real folder that the calls run in, and PWD what the shell
	// would have called it.
	Dir, PWD string
	// Entered are the folders that the chain changes to, symlinks unresolved.
	Entered []string
	Calls   []Call
	// Tail is nil unless utilities follow the calls.
	Tail *Tail
	// assignments are the NAME=value words before each call.
	assignments []string
	// expanded names the variables that the command line uses.
	expanded []string
	// removals and folders are the absolute paths that the chain deletes, and makes,
	// before its calls.
	removals, folders []string
	// gpuCompilers are the tools whose commands depend on the GPUs that the build is for.
	gpuCompilers []string
}

// Call is one run of a known tool.
type Call struct {
	Args  []string
	Found registry.Found
	Tool  *registry.Tool
	// name is the program as the step wrote it, and stdout the file that it prints to.
	name, stdout string
}

// Driver returns nil if the tool's plugin has failed, which has no capability.
func (c *Call) Driver() driver.Driver {
	d, _ := c.Tool.Open()
	return d
}

// IsScript reports whether the step opted in, and so runs in the shell.
func (s *Step) IsScript() bool { return len(s.Calls) == 0 }

// Tools returns the step's tools that a toolchain lock covers.
func (s *Step) Tools() (tools []*registry.Tool) {
	for _, c := range s.Calls {
		if !c.Tool.Unlocked {
			tools = append(tools, c.Tool)
		}
	}
	return tools
}

// MissingTool is the error of a step whose compiler is not installed.
type MissingTool struct{ Name string }

func (m *MissingTool) Error() string {
	if filepath.Base(m.Name) != m.Name {
		return fmt.Sprintf("cannot run %s: there is no such program", m.Name)
	}
	return fmt.Sprintf("cannot run %s: it is not on PATH; install it, or name another compiler", m.Name)
}

// Recognize reads a step's command. The error is an *Opaque or a *MissingTool.
func (p *Planner) Recognize(ctx context.Context, inv *Invocation) (*Step, error) {
	switch {
	case inv.Generator:
		return nil, &Opaque{Reason: "it is a generator step"}
	case inv.Console:
		return nil, &Opaque{Reason: "it runs in the console pool"}
	}
	step := p.newStep(inv)
	err := step.read(ctx, inv.Command)
	if err != nil && p.AsScript(inv) != nil {
		return p.AsScript(inv), nil
	}
	return step, err
}

// AsScript returns the step that runs an invocation in the shell, or nil unless it opts in.
func (p *Planner) AsScript(inv *Invocation) *Step {
	if !inv.Hermetic || p.Settings.Hermetic == config.HermeticOff {
		return nil
	}
	return p.newStep(inv)
}

func (p *Planner) newStep(inv *Invocation) *Step {
	step := &Step{Planner: p, Invocation: inv, Dir: p.Dir, PWD: p.Dir}
	// A shell keeps the caller's name for the folder, if that is still right.
	if pwd := toolchain.Getenv(p.Env, "PWD"); pwd != p.Dir && filepath.IsAbs(pwd) && toolchain.SameFile(pwd, p.Dir) {
		step.PWD = pwd
	}
	return step
}

func (s *Step) read(ctx context.Context, line string) error {
	chain, err := shell.ParseRedirected(line, s.PWD, s.Planner.Env)
	if err != nil {
		return &Opaque{Reason: err.Error()}
	}
	s.expanded = chain.Variables
	parts, tail := cutTail(chain.Calls)
	if tail == nil || !s.allowsUtilities() {
		parts, tail = chain.Calls, nil
	} else if len(parts) == 0 {
		return &Opaque{Reason: "no driver knows " + tail.Name, RunsNoOutput: true}
	}
	redirects := slices.ContainsFunc(parts, func(part shell.Call) bool { return part.Stdout != "" })
	err = s.readParts(ctx, parts)
	switch prints := slices.ContainsFunc(s.Calls, func(c Call) bool { return c.Tool.Prints }); {
	case redirects && (err != nil || !prints || len(parts) > 1):
		s.Calls = nil
		return &Opaque{Reason: shell.ErrRedirected.Error()}
	case prints && !redirects:
		return &Opaque{Reason: "it prints its result"}
	case err == nil && tail != nil:
		s.setTail(tail)
	}
	return err
}

func (s *Step) readParts(ctx context.Context, parts []shell.Call) (err error) {
	dir, pwd := s.Dir, s.PWD
	for _, part := range parts {
		if target, ok := changedFolder(part.Args); ok {
			from := dir
			if pwd = filepath.Clean(toolchain.Abs(pwd, target)); !filepath.IsAbs(target) && toolchain.Getenv(s.Planner.Env, "CDPATH") != "" {
				return &Opaque{Reason: "CDPATH may decide where it runs"}
			}
			if dir, err = filepath.EvalSymlinks(pwd); err != nil {
				return &Opaque{Reason: "it enters a folder that does not exist", Transient: true}
			}
			if dir != pwd {
				s.Entered = append(s.Entered, toolchain.Abs(from, target))
			}
			continue
		}
		if paths, ok := removedPaths(part.Args); ok && len(s.Calls) == 0 {
			for _, path := range paths {
				s.removals = append(s.removals, toolchain.Abs(dir, path))
			}
			continue
		}
		if paths, ok := madeFolders(part.Args); ok && len(s.Calls) == 0 && s.allowsUtilities() {
			for _, path := range paths {
				s.folders = append(s.folders, toolchain.Abs(dir, path))
			}
			continue
		}
		if isFiller(part.Args) {
			continue
		}
		if len(s.Calls) > 0 && (dir != s.Dir || !slices.Equal(part.Env, s.assignments)) {
			return &Opaque{Reason: "its tools run in different folders or environments"}
		}
		s.Dir, s.PWD, s.assignments = dir, pwd, part.Env
		if err := s.addCall(ctx, part.Args); err != nil {
			return err
		}
		s.Calls[len(s.Calls)-1].stdout = part.Stdout
	}
	if len(s.Calls) == 0 {
		return &Opaque{Reason: "it runs no tool"}
	}
	return nil
}

func changedFolder(args []string) (string, bool) {
	if len(args) == 3 && strings.EqualFold(args[1], "/D") {
		return args[2], args[0] == "cd"
	}
	return args[len(args)-1], len(args) == 2 && args[0] == "cd" && !strings.HasPrefix(args[1], "-")
}

// removedPaths recognises the ways in which generators clear an old archive.
func removedPaths(args []string) ([]string, bool) {
	rest := args[1:]
	switch toolchain.ProgramName(args[0]) {
	case "rm":
	case "cmake":
		if len(rest) < 2 || rest[0] != "-E" || rest[1] != "rm" && rest[1] != "remove" {
			return nil, false
		}
		if rest = rest[2:]; args[2] == "remove" && len(rest) > 0 && rest[0] != "-f" {
			rest = append([]string{"-f"}, rest...)
		}
	default:
		return nil, false
	}
	if len(rest) < 2 || rest[0] != "-f" {
		return nil, false
	}
	return rest[1:], !slices.ContainsFunc(rest[1:], func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

func (s *Step) callerEnv() []string {
	if len(s.assignments) == 0 {
		return s.Planner.Env
	}
	return toolchain.Setenv(s.Planner.Env, s.assignments...)
}

func (s *Step) addCall(ctx context.Context, args []string) error {
	env := s.callerEnv()
	launchers, args := registry.CutLaunchers(args)
	name := args[0]
	if claimed, err := s.Planner.Drivers.ClaimsCommand(args); err != nil {
		return s.Planner.DriverFailed(err)
	} else if !claimed {
		return &Opaque{Reason: "no driver knows " + filepath.Base(name)}
	}
	if _, ok := toolchain.LookupEnv(s.assignments, "PATH"); ok {
		return &Opaque{Reason: "it sets its own PATH"}
	}
	found, ok := registry.Find(name, s.Dir, env)
	switch _, hasPath := toolchain.LookupEnv(env, "PATH"); {
	case ok:
	case len(s.Calls) > 0:
		return &Opaque{Reason: "it may make " + name + " before it runs it", Transient: true}
	case !hasPath:
		return &Opaque{Reason: "PATH is not set, so the shell decides where " + name + " is", Transient: true}
	default:
		return &MissingTool{Name: name}
	}
	if found.Launcher != "" {
		// A compiler finds its own files by the name that it was called by.
		launchers, args = append(launchers, found.Launcher), append([]string{found.Path}, args[1:]...)
	}
	for _, launcher := range launchers {
		if setting := registry.LauncherIsNeeded(launcher, env); setting != "" {
			return &Opaque{Reason: fmt.Sprintf("%s does more than cache locally (%s)", filepath.Base(launcher), setting), Transient: true}
		}
	}
	tool, err := s.Planner.Drivers.Identify(ctx, found.Path, env)
	switch {
	case errors.Is(err, driver.ErrNotMine):
		return &Opaque{Reason: "no driver knows " + found.Path}
	case err != nil:
		return s.Planner.DriverFailed(err)
	}
	s.Calls = append(s.Calls, Call{Args: args, name: name, Found: found, Tool: tool})
	return nil
}

// DriverFailed keeps a broken driver from breaking the build.
func (p *Planner) DriverFailed(err error) *Opaque {
	reason := strings.ReplaceAll(err.Error(), "\n", "; ")
	if !errors.Is(err, context.Canceled) {
		p.Notify("error: " + reason + "; its steps run as under ninja, uncached")
	}
	return &Opaque{Reason: reason, Transient: true}
}
