package format

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/terminal"
	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/internal/inspect/recorddiff"
	"github.com/saggar-build/saggar/internal/store/record"
)

func text(v View) string {
	var out strings.Builder
	_ = Print(&out, v, terminal.Colours)
	return out.String()
}

func TestScriptRunsTheCommandsAsRecorded(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the script is for a POSIX shell")
	}
	t.Setenv("TMPDIR", t.TempDir())
	dir := t.TempDir()
	awkward := []string{"", "a b", "it's", `"$(exit 1)"`, "*", "~", "-DX=1", "é\xe9", "two\nlines", "\x1b[0m", "!!", "{a,b}", `\`}
	step := record.Step{
		Dir: dir, Pinned: true, Env: []string{"A=" + strings.Join(awkward, "|"), "TMPDIR=" + driver.Scratch},
		Prepared: []driver.File{{Path: filepath.Join(dir, "a b.rsp"), Content: []byte("%s '\n")}},
		Commands: []record.Command{
			{Path: "/bin/sh", Args: append([]string{"sh", "-c", `test -d "$TMPDIR" && printf '<%s>' "$A" "$HOME" "$@"`, "name"}, awkward...)},
			{Path: "/bin/cat", Args: []string{"cat", "a b.rsp"}},
		},
	}
	var script bytes.Buffer
	shellScript(&script, withScratch(step))
	got, err := exec.Command(testtool.Need(t, "bash"), "-c", script.String()).CombinedOutput()
	want := "<" + strings.Join(awkward, "|") + "><><" + strings.Join(awkward, "><") + ">%s '\n"
	if err != nil || string(got) != want {
		t.Errorf("got %q, %v\nwant %q\nfrom\n%s", got, err, want, &script)
	}
}

func TestManifestTextCannotControlTheTerminal(t *testing.T) {
	const escape = "\x1b[2J"
	step := &record.Step{Outputs: []string{escape}, Command: escape, Dir: escape, Reason: escape, Opaque: escape, Signal: escape, Output: []byte(escape), Env: []string{escape + "=" + escape}}
	if got := text(Step{Step: step}); strings.Contains(got, escape) {
		t.Errorf("got %q", got)
	}
}

func TestManyInputsAreListedOnlyOnRequest(t *testing.T) {
	step := &record.Step{}
	why := Why{Step: step, Previous: step}
	for i := range 100 {
		path := fmt.Sprintf("/include/%d.h", i)
		step.Inputs = append(step.Inputs, files.Entry{Probe: files.Probe{Path: path, Query: files.Content}, Kind: files.File})
		why.Differences = append(why.Differences, recorddiff.Difference{Subject: recorddiff.Input, Name: path, After: []string{"file"}})
	}
	whyInFull := why
	whyInFull.Inputs = true
	for _, c := range []struct {
		view   View
		listed int
		says   string
	}{
		{Step{Step: step}, 0, "100 files read"},
		{Step{Step: step, Inputs: true}, 100, "Inputs:"},
		{why, inputsShown, "and 90 more inputs"},
		{whyInFull, 100, "/include/99.h: added file"},
	} {
		if got := text(c.view); strings.Count(got, "/include/") != c.listed || !strings.Contains(got, c.says) {
			t.Errorf("want %d inputs and %q in\n%s", c.listed, c.says, got)
		}
	}
}

func TestEmptyListsAreNotNull(t *testing.T) {
	step := &record.Step{Commands: []record.Command{{}}, Tools: []record.Tool{{}}}
	finished := &record.Record{Build: record.Build{Finished: true}}
	for _, v := range []View{
		Log{}, Build{Record: finished}, Step{Record: finished, Step: step},
		Why{Step: step, Differences: []recorddiff.Difference{{}}}, Stats{}, GC{}, CacheCheck{},
	} {
		var out bytes.Buffer
		if err := JSON(&out, v.JSON()); err != nil || !json.Valid(out.Bytes()) || strings.Contains(out.String(), "null") {
			t.Errorf("%T: %v\n%s", v, err, &out)
		}
	}
}
