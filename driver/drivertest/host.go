package drivertest

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// host calls a driver and runs its plans, as Saggar would.
type host struct {
	driver driverPair
	info   driver.Info
	env    []string
	tools  map[string]driver.Tool // by program and environment
}

func (h *host) identify(p *project, name string) driver.Tool {
	t := p.t
	t.Helper()
	req := driver.IdentifyRequest{Path: p.lookPath(name), Env: toolchain.Setenv(p.env, "PWD=")}
	key := req.Path + "\x00" + strings.Join(req.Env, "\x00")
	if tool, ok := h.tools[key]; ok {
		return tool
	}
	if !h.info.Claims(toolchain.ProgramName(name)) {
		t.Fatalf("no pattern in %q matches %s", h.info.Programs, name)
	}
	tool, err := ask(t, h.driver, driver.Driver.Identify, req)
	must(t, err)
	if tool.Driver != h.info.Name || tool.Path != req.Path || tool.Family == "" {
		t.Errorf("Identify gave the driver %q, path %q and family %q; want %q, %q and any family",
			tool.Driver, tool.Path, tool.Family, h.info.Name, req.Path)
	}
	for _, program := range tool.Programs {
		if !isProgram(program.Path) {
			t.Errorf("Identify gave the sub-program %+v, which is not the absolute path of a program", program)
		}
	}
	h.tools[key] = tool
	return tool
}

func (h *host) request(p *project, args []string) driver.AnalyzeRequest {
	p.t.Helper()
	command := p.command(args)
	return driver.AnalyzeRequest{Tool: h.identify(p, command.Args[0]), Command: command}
}

// analyze returns the plan of a command that the driver must understand.
func (h *host) analyze(t *testing.T, req driver.AnalyzeRequest) driver.Plan {
	t.Helper()
	plan, err := ask(t, h.driver, driver.Driver.Analyze, req)
	must(t, err)
	if plan.Opaque != "" {
		t.Fatalf("%q is opaque: %s", req.Command.Args, plan.Opaque)
	}
	if len(plan.Args) == 0 || plan.Args[0] != req.Command.Args[0] {
		t.Fatalf("the plan runs %q, which does not start with %q as written", plan.Args, req.Command.Args[0])
	}
	return plan
}

// outcome is what came of running a plan.
type outcome struct {
	plan     driver.Plan
	account  driver.Account
	exitCode int
	output   []byte // as the user sees it
	wrote    snapshot
}

func (o outcome) uncacheable() string { return o.plan.Uncacheable + o.account.Uncacheable }

// execute runs a plan in its pinned environment, and asks for the account.
// Reads is what the kernel is said to have seen, if the request is Observed.
func (h *host) execute(p *project, req driver.AnalyzeRequest, plan driver.Plan, reads []string) outcome {
	t := p.t
	t.Helper()
	scratch := t.TempDir()
	plan.Args = expand(plan.Args, driver.Scratch, scratch)
	plan.Env = expand(plan.Env, driver.Scratch, scratch)
	plan.Files = slices.Clone(plan.Files)
	for i := range plan.Files {
		f := &plan.Files[i]
		if !strings.HasPrefix(f.Path, driver.Scratch) {
			t.Fatalf("the plan writes %s, which is not under Scratch", f.Path)
		}
		f.Path = strings.ReplaceAll(f.Path, driver.Scratch, scratch)
		f.Content = bytes.ReplaceAll(f.Content, []byte(driver.Scratch), []byte(scratch))
		must(t, os.MkdirAll(filepath.Dir(f.Path), 0o777))
		must(t, os.WriteFile(f.Path, f.Content, 0o666))
	}

	before := p.snapshot()
	command := driver.Command{Args: plan.Args, Dir: p.dir, Env: pin(req.Tool, plan, p.env)}
	result := outcome{plan: plan}
	result.output, result.exitCode = p.run(command)
	var err error
	result.account, err = ask(t, h.driver, driver.Driver.Account, driver.AccountRequest{
		Tool: req.Tool, Plan: plan, Command: command, Scratch: scratch,
		ExitCode: result.exitCode, Output: result.output, Observed: req.Observed, Reads: reads,
	})
	must(t, err)
	if result.account.Rewritten {
		result.output = result.account.Output
	}
	result.wrote = p.snapshot().since(before)
	return result
}

// succeed is execute for a plan that must work, and name all that it writes.
func (h *host) succeed(p *project, req driver.AnalyzeRequest, plan driver.Plan, reads []string) outcome {
	t := p.t
	t.Helper()
	result := h.execute(p, req, plan, reads)
	if result.exitCode != 0 {
		t.Fatalf("the planned command %q exited %d:\n%s", result.plan.Args, result.exitCode, result.output)
	}
	outputs := slices.Clone(result.account.Writes)
	for _, output := range plan.Outputs {
		outputs = append(outputs, output.Path)
		if _, err := os.Stat(toolchain.Abs(p.dir, output.Path)); err != nil && !output.Optional {
			t.Errorf("the plan's output %s was not written", output.Path)
		}
	}
	named := p.names(outputs)
	for _, name := range result.wrote.names() {
		// When the kernel observes, it finds the side outputs too.
		if !named[name] && !req.Observed && result.uncacheable() == "" {
			t.Errorf("%s was written, but is in neither Plan.Outputs nor Account.Writes", name)
		}
	}
	return result
}

// pin keeps of the caller's environment only what the driver asked for.
func pin(tool driver.Tool, plan driver.Plan, caller []string) []string {
	if tool.Wrapper != "" || plan.UnknownCode != "" {
		return toolchain.Setenv(caller, plan.Env...)
	}
	var folders []string
	for _, program := range slices.Concat(tool.Programs, plan.Programs) {
		if program.OnPath {
			folders = append(folders, filepath.Dir(program.Path))
		}
	}
	always := append(driver.AlwaysPassed(), "PWD", "TMPDIR", "TMP", "TEMP")
	env := toolchain.Setenv(
		[]string{"PATH=" + strings.Join(folders, string(filepath.ListSeparator))},
		toolchain.Select(caller, slices.Concat(always, tool.Variables.Keyed, tool.Variables.Passed))...)
	return toolchain.Setenv(toolchain.Setenv(env, tool.Env...), plan.Env...)
}
