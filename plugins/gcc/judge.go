package gcc

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

// Judge implements driver.Precompiler.
func (d *gccDriver) Judge(ctx context.Context, req driver.JudgeRequest) (driver.Verdict, error) {
	var p proof
	if err := json.Unmarshal(req.Header.Details, &p); err != nil {
		return driver.Verdict{}, err
	}
	if req.Stage == driver.Use {
		return d.judgeUse(ctx, req, &p)
	}
	if req.ExitCode != 0 || len(req.Output) > 0 {
		// No compile that used the header would repeat a warning of its making.
		return driver.Verdict{Doubt: fmt.Sprintf("its header's %s step %s", req.Stage, complaint(req))}, nil
	}
	if req.Stage == driver.Make {
		return driver.Verdict{}, nil
	}
	text, err := os.ReadFile(req.Scratch + listingName)
	if err != nil {
		return driver.Verdict{}, err
	}
	if req.Stage == driver.Witness {
		alone := readOpening(text, math.MaxInt, func(*event, string) bool { return true })
		if !bytes.Equal(digestOf(alone.units), p.Units) {
			return driver.Verdict{Doubt: "its includes mean something else by themselves"}, nil
		}
		return driver.Verdict{}, nil
	}
	if !bytes.Equal(listing(text).restFrom(0).digest, p.Rest) {
		return driver.Verdict{Doubt: "it means something else after the header"}, nil
	}
	return driver.Verdict{}, nil
}

func complaint(req driver.JudgeRequest) string {
	for line := range strings.Lines(string(req.Output)) {
		if containsAny(line, "warning: ", "error: ", "note: ") {
			return "printed: " + strings.TrimSpace(line)
		}
	}
	return fmt.Sprintf("printed %d bytes and exited %d", len(req.Output), req.ExitCode)
}

// judgeUse makes the compile's messages and depfile those of a plain one.
func (d *gccDriver) judgeUse(ctx context.Context, req driver.JudgeRequest, p *proof) (driver.Verdict, error) {
	inv, printed := parse(req.Tool, req.Command), string(req.Output)
	if p.mayHaveMuted(printed) {
		return driver.Verdict{Doubt: "it printed a warning that a pragma in the header may turn off"}, nil
	}
	restored, ok := restoreChains(inv.tool, printed, p.Chains)
	if !ok || containsAny(restored, headerName, req.Scratch, req.TextPath) {
		return driver.Verdict{Doubt: "its messages would show the header"}, nil
	}
	if req.ExitCode != 0 {
		found, err := d.Diagnose(ctx, driver.DiagnoseRequest{Tool: req.Tool, Output: req.Output})
		// An error that names an option may be one that a lost pragma turns off.
		hard := slices.ContainsFunc(found, func(one driver.Diagnostic) bool {
			return one.Severity == driver.Error && one.Location.Line > 0 && one.Code == ""
		})
		if err != nil || req.ExitCode != 1 || !hard || containsAny(restored, "internal compiler error", "bug report", "precompiled", "PCH", "Assembler messages") {
			return driver.Verdict{Doubt: "it failed in a way that the header may have caused"}, nil
		}
	}
	verdict := driver.Verdict{Output: []byte(restored)}
	if inv.writesDepfile() {
		verdict.Files = []driver.File{{Path: inv.depfile, Content: p.Depfile}}
	}
	return verdict, nil
}

// mayHaveMuted allows for gcc, which before 15 stores no diagnostic pragmas.
func (p *proof) mayHaveMuted(printed string) bool {
	names := p.Lasting
	if strings.Contains(printed, headerName) {
		names = p.Muted
	}
	return slices.ContainsFunc(names, func(option string) bool {
		name := strings.TrimSuffix(strings.TrimPrefix(option, "-W"), "=")
		return strings.Contains(printed, "-W"+name) || strings.Contains(printed, "-Werror="+name)
	})
}
