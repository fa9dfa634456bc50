package drivertest

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saggar-build/saggar/driver"
)

// Sample is a command that succeeds. The suite runs it as written and then as
// planned, and requires that:
//   - in the pinned environment, the plan writes the same files with the same
//     bytes, prints the same text, and names every file that it writes;
//   - it does so again without the files that the driver did not name, so a
//     header or library that the driver missed fails the test;
//   - it does so when the driver is told that the kernel observes;
//   - a Splitter's actions do so too, each with only its Inputs in Scratch;
//   - two folders give the same bytes, if relocated and neither shows in them;
//   - Check finds no problem, and Diagnose no error.
type Sample struct {
	Name  string
	Files Files
	// Setup commands run first, as written, to make objects and libraries.
	Setup [][]string
	// Env holds NAME=value entries to add to the caller's environment.
	Env  []string
	Args []string
	Kind driver.Kind

	// Shadows are files that do not exist, each of which would change the
	// result if it did. The driver must name each, or a missing folder above it.
	Shadows Files
	// Unstable says that the command as written gives other bytes each time.
	// The plan must then be reproducible, and is compared only with itself.
	Unstable bool
	// Relocates requires a Relocated plan, and the same bytes in two folders.
	Relocates bool
	// Preprocessed, if set, is text that a Preprocessor's output must hold.
	Preprocessed string
	// Precompiled, if set, are the includes that a Precompiler's first header must
	// stand for. With it the command must write and print the same.
	Precompiled []string
	// Splits requires a graph of a Splitter.
	Splits bool
	// Uncacheable requires the driver to refuse caching. Otherwise it must not.
	Uncacheable bool
	// Opaque requires the driver to decline the command, which is not run.
	Opaque bool
}

func (h *host) checkSample(t *testing.T, s Sample) {
	p := h.newProject(t, "project", s.Files, s.Env, s.Setup)
	req := h.request(p, s.Args)
	h.checkTruncations(t, req)
	if s.Opaque {
		if plan, err := ask(t, h.driver, driver.Driver.Analyze, req); err != nil || plan.Opaque == "" {
			t.Errorf("Analyze gave %+v, %v; want an opaque plan", plan, err)
		}
		return
	}

	start := p.snapshot()
	p.restore(start)
	written := outcome{output: p.mustRun(s.Args)}
	written.wrote = p.snapshot().since(start)

	p.restore(start)
	plan := h.analyze(t, req)
	if plan.Kind != s.Kind {
		t.Errorf("the plan's kind is %q, want %q", plan.Kind, s.Kind)
	}
	planned := h.succeed(p, req, plan, nil)
	if refused := planned.uncacheable(); (refused != "") != s.Uncacheable {
		t.Fatalf("the reason not to cache is %q, but the sample's Uncacheable is %v", refused, s.Uncacheable)
	}
	if diff := cmp.Diff(string(written.output), string(planned.output)); diff != "" {
		t.Errorf("the command prints other text (- as written, + as planned):\n%s", diff)
	}
	h.checkNoComplaints(t, req, planned.output)
	if s.Uncacheable {
		return
	}
	listings := p.listings(plan)
	compare(t, "as written and as planned", written.wrote, planned.wrote, func(name string) bool { return !s.Unstable || listings[name] })

	h.checkUnnamedFiles(p, start, req, planned)
	h.checkShadows(p, start, req, planned, s.Shadows)
	h.checkObserved(p, start, req, planned)
	h.checkGraph(p, start, req, planned, s.Splits)
	h.checkRelocation(p, start, s)
	if s.Precompiled != nil {
		h.checkHeader(p, start, req, planned, s.Precompiled)
	}
	if s.Preprocessed != "" {
		p.restore(start)
		h.checkPreprocess(p, req, s.Preprocessed)
	}
}

// compare requires the same set of files, and equal bytes in those that matter.
func compare(t *testing.T, runs string, a, b snapshot, matters func(name string) bool) {
	t.Helper()
	if !slices.Equal(a.names(), b.names()) {
		t.Errorf("%s, the command writes %q and %q", runs, a.names(), b.names())
		return
	}
	for _, name := range a.names() {
		if matters(name) && a[name] != b[name] {
			t.Errorf("%s, %s differs:\n%.2000s", runs, name, cmp.Diff(a[name].content, b[name].content))
		}
	}
}

func everything(string) bool { return true }

func (p *project) listings(plan driver.Plan) map[string]bool {
	var paths []string
	for _, output := range plan.Outputs {
		if output.Listing {
			paths = append(paths, output.Path)
		}
	}
	return p.names(paths)
}

// checkTruncations cuts the command short everywhere, which leaves flags
// without their values. Any answer will do, but a panic is none.
func (h *host) checkTruncations(t *testing.T, req driver.AnalyzeRequest) {
	args := req.Command.Args
	for n := 1; n < len(args); n++ {
		req.Command.Args = args[:n:n]
		_, _ = ask(t, h.driver, driver.Driver.Analyze, req)
	}
}

func (h *host) checkNoComplaints(t *testing.T, req driver.AnalyzeRequest, output []byte) {
	problems, err := ask(t, h.driver, optional(driver.Checker.Check), req)
	if len(problems) > 0 || err != nil && !errors.Is(err, driver.ErrUnsupported) {
		t.Errorf("Check gave %+v, %v for a command that works", problems, err)
	}
	for _, found := range h.diagnose(t, req.Tool, output) {
		if found.Severity != driver.Warning {
			t.Errorf("Diagnose found %+v in the output of a command that works", found)
		}
	}
}

// contentKeyed names the project's files whose content is in the cache key.
func (p *project) contentKeyed(tool driver.Tool, result outcome) map[string]bool {
	paths := []string{tool.Path}
	for _, program := range slices.Concat(tool.Programs, result.plan.Programs) {
		paths = append(paths, program.Path)
	}
	return p.names(paths, tool.Files, result.plan.Inputs, result.account.Reads)
}

// checkUnnamedFiles does all that it can to the project without changing the
// cache key. A hit would be stale unless the result stays the same.
func (h *host) checkUnnamedFiles(p *project, start snapshot, req driver.AnalyzeRequest, planned outcome) {
	byContent, byPresence := p.contentKeyed(req.Tool, planned), p.names(planned.account.Absent)
	kept := maps.Clone(start)
	var unnamed []string
	for _, name := range start.names() {
		if byContent[name] {
			continue
		}
		unnamed = append(unnamed, name)
		delete(kept, name)
		if byPresence[name] {
			kept[name] = file{content: "\x01 not what it was\n", mode: start[name].mode}
		}
	}
	p.restore(kept)
	again := h.execute(p, req, h.analyze(p.t, req), nil)
	runs := "run twice"
	if len(unnamed) > 0 {
		runs = "with and without " + strings.Join(unnamed, ", ") + " (in neither Plan.Inputs nor Account.Reads)"
	}
	if again.exitCode != 0 {
		p.t.Fatalf("%s, the command exits 0 and %d:\n%s", runs, again.exitCode, again.output)
	}
	compare(p.t, runs, planned.wrote, again.wrote, everything)
}

func (h *host) checkShadows(p *project, start snapshot, req driver.AnalyzeRequest, planned outcome, shadows Files) {
	p.restore(start)
	watched := p.contentKeyed(req.Tool, planned)
	maps.Copy(watched, p.names(planned.account.Absent))
	names := slices.Sorted(maps.Keys(shadows))
	for _, name := range names {
		covered := false
		for above := name; !covered; above = path.Dir(above) {
			if _, err := os.Stat(p.path(above)); err == nil {
				break
			}
			covered = watched[above]
		}
		if !covered {
			p.t.Errorf("creating %s would change the result, but it is not in Account.Absent", name)
		}
	}
	for _, name := range names {
		p.restore(start)
		p.add(Files{name: shadows[name]})
		shadowed := h.execute(p, req, h.analyze(p.t, req), nil)
		if shadowed.exitCode == 0 && maps.Equal(shadowed.wrote, planned.wrote) {
			p.t.Errorf("the sample is wrong: creating %s changes nothing", name)
		}
	}
}

func (h *host) checkObserved(p *project, start snapshot, req driver.AnalyzeRequest, planned outcome) {
	p.restore(start)
	req.Observed = true
	observed := h.succeed(p, req, h.analyze(p.t, req), slices.Concat(planned.plan.Inputs, planned.account.Reads))
	if refused := observed.uncacheable(); refused != "" {
		p.t.Errorf("when observed, the result is not cached: %s", refused)
	}
	if !bytes.Equal(planned.output, observed.output) {
		p.t.Errorf("when observed, the command prints %q, not %q", observed.output, planned.output)
	}
	compare(p.t, "unobserved and observed", planned.wrote, observed.wrote, everything)
}

func (h *host) checkRelocation(p *project, start snapshot, s Sample) {
	t := p.t
	relocated := func(p *project) (driver.AnalyzeRequest, driver.Plan) {
		req := h.request(p, s.Args)
		// Only an observed command may rename all that it can.
		req.Observed, req.Roots = true, []driver.Root{{Path: p.dir, Name: "/saggar/source"}}
		return req, h.analyze(t, req)
	}
	p.restore(start)
	req, plan := relocated(p)
	if !plan.Relocated {
		if s.Relocates {
			t.Errorf("the plan %q is not Relocated", plan.Args)
		}
		return
	}
	visible, err := ask(t, h.driver, optional(driver.Relocator.VisibleRoots), req)
	if err != nil && !errors.Is(err, driver.ErrUnsupported) {
		t.Errorf("VisibleRoots: %v", err)
	}
	here := h.succeed(p, req, plan, nil)
	listings := p.listings(plan)
	holdsRoot := func(name string) bool { return !listings[name] && strings.Contains(here.wrote[name].content, p.dir) }
	if err == nil && !s.Relocates && (len(visible) > 0 || slices.ContainsFunc(here.wrote.names(), holdsRoot)) {
		// Saggar binds such a result to its folder.
		return
	}

	// What Setup made is copied, since only equal inputs promise equal outputs.
	other := h.newProject(t, "the-project-elsewhere", s.Files, s.Env, nil)
	for name, f := range start {
		if _, given := s.Files[name]; !given {
			other.write(name, f)
		}
	}
	req, plan = relocated(other)
	there := h.succeed(other, req, plan, nil)
	compare(t, "relocated in two folders", here.wrote, there.wrote, func(name string) bool { return !listings[name] })
}

func (h *host) checkPreprocess(p *project, req driver.AnalyzeRequest, want string) {
	output := filepath.Join(p.t.TempDir(), "preprocessed")
	args, err := ask(p.t, h.driver, optional(driver.Preprocessor.Preprocess),
		driver.PreprocessRequest{Tool: req.Tool, Command: req.Command, Output: output})
	must(p.t, err)
	before := p.snapshot()
	p.mustRun(args)
	if text, err := os.ReadFile(output); err != nil || !bytes.Contains(text, []byte(want)) {
		p.t.Errorf("%q did not write %q to its output (%v)", args, want, err)
	}
	if wrote := p.snapshot().since(before); len(wrote) > 0 {
		p.t.Errorf("%q also wrote %q", args, wrote.names())
	}
}
