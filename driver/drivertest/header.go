package drivertest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// checkHeader takes a Precompiler through every stage, and requires the planned
// command's files and messages of the last.
func (h *host) checkHeader(p *project, start snapshot, req driver.AnalyzeRequest, planned outcome, includes []string) {
	t := p.t
	p.restore(start)
	req.Observed = true
	question := driver.HeaderRequest{AnalyzeRequest: req, Project: p.dir}
	outline, err := ask(t, h.driver, optional(driver.Precompiler.Outline), question)
	must(t, err)
	if !outline.TriesAll {
		t.Fatal("the outline does not set TriesAll, so no header would be used")
	}

	headerDir := t.TempDir()
	text, compiled := filepath.Join(headerDir, "text"), filepath.Join(headerDir, "compiled")
	run := func(args []string, scratch string) ([]byte, int) {
		args = expand(expand(expand(args, driver.Scratch, scratch), driver.HeaderText, text), driver.HeaderOutput, compiled)
		return p.run(driver.Command{Args: args, Dir: p.dir, Env: toolchain.Setenv(pin(req.Tool, planned.plan, p.env), outline.Env...)})
	}
	scratch := t.TempDir()
	output, code := run(outline.Survey, scratch)
	if code != 0 {
		t.Fatalf("the survey %q exited %d:\n%s", outline.Survey, code, output)
	}
	headers, err := ask(t, h.driver, optional(driver.Precompiler.Propose), driver.ProposeRequest{HeaderRequest: question, Scratch: scratch, Output: output})
	must(t, err)
	if len(headers) == 0 || !slices.Equal(headers[0].Includes, includes) {
		t.Fatalf("Propose gave %d headers; want one of %q first", len(headers), includes)
	}
	header := headers[0]
	if header.Refusal != "" {
		t.Fatalf("the header was refused: %s", header.Refusal)
	}
	must(t, os.WriteFile(text, header.Text, 0o666))

	var verdict driver.Verdict
	for _, stage := range []driver.Stage{driver.Witness, driver.Make, driver.Trial, driver.Use} {
		if wrote := p.snapshot().since(start); len(wrote) > 0 {
			t.Fatalf("before the %s stage, %q was written", stage, wrote.names())
		}
		scratch = t.TempDir()
		must(t, os.Symlink(compiled, filepath.Join(scratch, header.Link)))
		judged := driver.JudgeRequest{HeaderRequest: question, Header: header, Stage: stage, Scratch: scratch, TextPath: text}
		judged.Output, judged.ExitCode = run(header.Commands[stage], scratch)
		if verdict, err = ask(t, h.driver, optional(driver.Precompiler.Judge), judged); err != nil || verdict.Doubt != "" {
			t.Fatalf("the %s stage, %s, was doubted: %s (%v)\n%s", stage, strings.Join(header.Commands[stage], " "), verdict.Doubt, err, judged.Output)
		}
	}
	for _, listing := range verdict.Files {
		must(t, os.WriteFile(toolchain.Abs(p.dir, listing.Path), listing.Content, 0o666))
	}
	if diff := cmp.Diff(string(planned.output), string(verdict.Output)); diff != "" {
		t.Errorf("the command prints other text (- as planned, + with a header):\n%s", diff)
	}
	compare(t, "as planned and with a header", planned.wrote, p.snapshot().since(start), everything)
}
