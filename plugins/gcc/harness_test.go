package gcc_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/plugins/gcc"
	"github.com/saggar-build/saggar/toolchain"
)

var identified sync.Map

// project is a folder in which commands go through the driver.
type project struct {
	*testing.T
	compilers
	driver driver.Driver
	dir    string
	env    []string
	// observed and roots go into every request.
	observed bool
	roots    []driver.Root
}

func newProject(t *testing.T, c compilers, content files) *project {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	p := &project{T: t, compilers: c, driver: gcc.New(), dir: dir, env: []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}}
	for name, text := range content {
		p.write(name, text)
	}
	return p
}

func (p *project) path(name string) string { return toolchain.Abs(p.dir, name) }

func (p *project) write(name, text string) {
	p.Helper()
	if err := os.MkdirAll(filepath.Dir(p.path(name)), 0o755); err != nil {
		p.Fatal(err)
	}
	if err := os.WriteFile(p.path(name), []byte(text), 0o755); err != nil {
		p.Fatal(err)
	}
}

func (p *project) link(name, target string) {
	p.Helper()
	if err := os.Symlink(target, p.path(name)); err != nil {
		p.Fatal(err)
	}
}

func (p *project) identify(path string) (driver.Tool, error) {
	return p.driver.Identify(p.Context(), driver.IdentifyRequest{Path: path, Env: p.env})
}

func (p *project) tool(name string) driver.Tool {
	p.Helper()
	if tool, ok := identified.Load(name); ok {
		return tool.(driver.Tool)
	}
	tool, err := p.identify(testtool.Need(p.T, name))
	if err != nil {
		p.Fatal(err)
	}
	identified.Store(name, tool)
	return tool
}

func (p *project) command(line string) driver.Command {
	args := p.words(line)
	for i, arg := range args {
		args[i] = strings.ReplaceAll(arg, "{dir}", p.dir)
	}
	return driver.Command{Args: args, Dir: p.dir, Env: p.env}
}

func (p *project) plan(line string) driver.Plan {
	p.Helper()
	cmd := p.command(line)
	plan, err := p.driver.Analyze(p.Context(), driver.AnalyzeRequest{Tool: p.tool(cmd.Args[0]), Command: cmd, Observed: p.observed, Roots: p.roots})
	if err != nil {
		p.Fatal(err)
	}
	return plan
}

func (p *project) exec(args []string) (output []byte, exitCode int) {
	cmd := exec.Command(testtool.Need(p.T, args[0]), args[1:]...)
	cmd.Dir, cmd.Env = p.dir, p.env
	output, _ = cmd.CombinedOutput()
	return output, cmd.ProcessState.ExitCode()
}

// run runs a command's plan, and returns the account of it. When the project is
// observed, reads stands for what the kernel saw.
func (p *project) run(line string, reads ...string) (driver.Account, int) {
	p.Helper()
	plan, cmd, scratch := p.plan(line), p.command(line), p.TempDir()
	if plan.Opaque != "" {
		p.Fatalf("%s is opaque: %s", line, plan.Opaque)
	}
	for i, arg := range plan.Args {
		plan.Args[i] = strings.ReplaceAll(arg, driver.Scratch, scratch)
	}
	cmd.Args = plan.Args
	output, code := p.exec(cmd.Args)
	account, err := p.driver.Account(p.Context(), driver.AccountRequest{
		Tool: p.tool(cmd.Args[0]), Plan: plan, Command: cmd, Scratch: scratch,
		ExitCode: code, Output: output, Observed: p.observed, Reads: reads,
	})
	if err != nil {
		p.Fatal(err)
	}
	account.Reads = append(account.Reads, plan.Inputs...)
	return account, code
}

// build is run for a command that must succeed.
func (p *project) build(line string, reads ...string) driver.Account {
	p.Helper()
	account, code := p.run(line, reads...)
	if code != 0 {
		output, _ := p.exec(p.command(line).Args)
		p.Fatalf("%s exited %d:\n%s", line, code, output)
	}
	return account
}

func (p *project) lists(paths []string, name string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return filepath.Clean(p.path(path)) == filepath.Clean(p.path(name)) })
}

func (p *project) wantReads(account driver.Account, names ...string) {
	p.Helper()
	for _, name := range names {
		if !p.lists(account.Reads, name) {
			p.Errorf("%s is not among the reads: %q", name, account.Reads)
		}
	}
}

// wantReadsNamed is wantReads for files of the system, wherever they are.
func (p *project) wantReadsNamed(account driver.Account, baseNames ...string) {
	p.Helper()
	for _, name := range baseNames {
		if !slices.ContainsFunc(account.Reads, func(path string) bool { return filepath.Base(path) == name }) {
			p.Errorf("%s is not among the reads: %q", name, account.Reads)
		}
	}
}

// wantReason checks that a reason holds a phrase, or is empty if the phrase is.
func wantReason(t *testing.T, what, reason, phrase string) {
	t.Helper()
	if !strings.Contains(reason, phrase) || phrase == "" && reason != "" {
		t.Errorf("%s: the reason is %q, want %q", what, reason, phrase)
	}
}

var gnu = compilers{"gcc", "g++"}
