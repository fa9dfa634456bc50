package drivertest

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saggar-build/saggar/driver"
)

// Failure is a command that the driver understands, and that fails. The first
// error that Diagnose finds in its output must be the one described, whichever
// line ends the output has.
type Failure struct {
	Name  string
	Files Files
	Setup [][]string
	Env   []string
	Args  []string

	// File is the end of the error's path, and Line its line. Each is checked
	// only if it is set.
	File string
	Line int
	// Message is a part of the error's message.
	Message string
	// Foreseen requires a Checker to find a problem before the command runs.
	Foreseen bool
}

func (h *host) checkFailure(t *testing.T, f Failure) {
	p := h.newProject(t, "project", f.Files, f.Env, f.Setup)
	req := h.request(p, f.Args)
	if f.Foreseen {
		problems, err := ask(t, h.driver, optional(driver.Checker.Check), req)
		if err != nil || len(problems) == 0 || problems[0].Cause == "" || problems[0].Remedy == "" {
			t.Errorf("Check gave %+v, %v; want a problem with its cause and remedy", problems, err)
		}
	}
	result := h.execute(p, req, h.analyze(t, req), nil)
	if result.exitCode == 0 {
		t.Fatalf("the planned command %q succeeded", result.plan.Args)
	}

	output := bytes.ReplaceAll(result.output, []byte("\r\n"), []byte("\n"))
	found := h.diagnose(t, req.Tool, output)
	first := slices.IndexFunc(found, func(d driver.Diagnostic) bool { return d.Severity != driver.Warning })
	if first < 0 {
		t.Fatalf("Diagnose found no error in:\n%s", output)
	}
	got := found[first]
	if !strings.HasSuffix(filepath.ToSlash(got.Location.File), f.File) || f.Line != 0 && got.Location.Line != f.Line ||
		!strings.Contains(got.Message, f.Message) {
		t.Errorf("the first error is %+v, want %s:%d with %q, in:\n%s", got, f.File, f.Line, f.Message, output)
	}
	if diff := cmp.Diff(found, h.diagnose(t, req.Tool, bytes.ReplaceAll(output, []byte("\n"), []byte("\r\n")))); diff != "" {
		t.Errorf("Diagnose depends on line ends (- LF, + CRLF):\n%s", diff)
	}
	// A killed tool stops in the middle of a message.
	for n := 0; n < len(output); n += 1 + len(output)/50 {
		h.diagnose(t, req.Tool, output[:n])
	}
}

func (h *host) diagnose(t *testing.T, tool driver.Tool, output []byte) []driver.Diagnostic {
	t.Helper()
	found, err := ask(t, h.driver, driver.Driver.Diagnose, driver.DiagnoseRequest{Tool: tool, Output: output})
	must(t, err)
	return found
}
