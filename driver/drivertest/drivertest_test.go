//go:build unix

package drivertest_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/driver/drivertest"
)

// glue is a tool with a header search, a variable and a side output.
const glue = `#!/bin/sh
[ "$1" = --version ] && { echo glue 1; exit; }
[ -f "$1" ] || { echo "$1:1: error: no such file"; exit 1; }
read -r source < "$1"
if [ -f near.h ]; then read -r header < near.h; else read -r header < far.h || exit 1; fi
echo "$source $header $GLUE_FLAVOUR $PWD $3" > "$2"
echo done > "$2.log"
`

const flawVariable = "TEST_FLAW"

// glueDriver is right about glue, but for its flaw.
type glueDriver struct{ flaw string }

func (d glueDriver) unless(flaw string, values ...string) []string {
	if d.flaw == flaw {
		return nil
	}
	return values
}

func (glueDriver) Describe(context.Context) (driver.Info, error) {
	return driver.Info{Name: "glue", Programs: []string{"glue"}}, nil
}

func (d glueDriver) Identify(ctx context.Context, req driver.IdentifyRequest) (driver.Tool, error) {
	report, _ := exec.CommandContext(ctx, req.Path, "--version").Output()
	if !strings.HasPrefix(string(report), "glue ") && d.flaw != "gullible" {
		return driver.Tool{}, driver.ErrNotMine
	}
	tool := driver.Tool{Driver: "glue", Path: req.Path, Family: "glue"}
	tool.Variables.Keyed = d.unless("variable", "GLUE_*")
	if d.flaw == "stateful" {
		tool.Report = strconv.Itoa(os.Getpid())
	}
	return tool, nil
}

func (d glueDriver) Analyze(_ context.Context, req driver.AnalyzeRequest) (driver.Plan, error) {
	args := req.Command.Args
	if len(args) != 3 {
		return driver.Plan{Opaque: "not a source and an output"}, nil
	}
	if d.flaw == "meddling" || d.flaw == "meddling when observed" && req.Observed {
		args = append(slices.Clone(args), "more")
	}
	return driver.Plan{
		Kind: driver.Compile, Args: args, Inputs: args[1:2], Outputs: []driver.Output{{Path: args[2]}},
		Relocated: d.flaw == "boastful",
	}, nil
}

func (d glueDriver) Account(_ context.Context, req driver.AccountRequest) (driver.Account, error) {
	return driver.Account{
		Reads:  d.unless("header", "far.h"),
		Absent: d.unless("shadow", "near.h"),
		Writes: d.unless("side output", req.Plan.Args[2]+".log"),
	}, nil
}

func (d glueDriver) Spell(_ context.Context, req driver.SpellRequest) (driver.Spelling, error) {
	args := append([]string{req.Tool.Path, req.Inputs[0]}, d.unless("misspelling", req.Output)...)
	return driver.Spelling{Commands: [][]string{args}}, nil
}

func (d glueDriver) Diagnose(_ context.Context, req driver.DiagnoseRequest) ([]driver.Diagnostic, error) {
	file, message, found := strings.Cut(strings.TrimSpace(string(req.Output)), ":1: error: ")
	if !found || d.flaw == "deaf" {
		return nil, nil
	}
	return []driver.Diagnostic{{Severity: driver.Error, Location: driver.Location{File: file, Line: 1}, Message: message}}, nil
}

func TestMain(m *testing.M) { drivertest.Main(m, glueDriver{os.Getenv(flawVariable)}) }

func TestGlue(t *testing.T) {
	tool := filepath.Join(t.TempDir(), "glue")
	if err := os.WriteFile(tool, []byte(glue), 0o700); err != nil {
		t.Fatal(err)
	}
	files := drivertest.Files{"a.in": "source\n", "far.h": "far\n", "unused.h": "unused\n"}
	drivertest.Run(t, drivertest.Suite{
		Driver: glueDriver{os.Getenv(flawVariable)},
		Samples: []drivertest.Sample{
			{
				Name: "compile", Files: files, Env: []string{"GLUE_FLAVOUR=mint"}, Kind: driver.Compile,
				Args: []string{tool, "a.in", "a.out"}, Shadows: drivertest.Files{"near.h": "near\n"},
			},
			{Name: "version", Args: []string{tool, "--version"}, Opaque: true},
		},
		Failures: []drivertest.Failure{{Name: "no source", Args: []string{tool, "b.in", "b.out"}, File: "b.in", Line: 1, Message: "no such"}},
		Recipes: []drivertest.Recipe{{
			Name: "compile", Files: files, Run: []string{"cat", "a.out"}, Prints: "source far",
			Steps: []drivertest.Step{{Program: tool, Request: driver.SpellRequest{Inputs: []string{"a.in"}, Output: "a.out"}}},
		}},
	})
}

func TestEachFlawIsCaught(t *testing.T) {
	for flaw, complaint := range map[string]string{
		"gullible":               "took a script that prints hello for glue",
		"stateful":               "has two answers",
		"variable":               "as written and as planned, a.out differs",
		"meddling":               "as written and as planned, a.out differs",
		"meddling when observed": "unobserved and observed, a.out differs",
		"header":                 "with and without far.h, unused.h",
		"shadow":                 "creating near.h would change the result",
		"side output":            "a.out.log was written, but",
		"boastful":               "relocated in two folders, a.out differs",
		"misspelling":            "is opaque",
		"deaf":                   "Diagnose found no error",
	} {
		cmd := exec.Command(os.Args[0], "-test.run=^TestGlue$")
		cmd.Env = append(os.Environ(), flawVariable+"="+flaw)
		if output, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(output), complaint) {
			t.Errorf("%s: want a failure with %q, got %v:\n%s", flaw, complaint, err, output)
		}
	}
}
