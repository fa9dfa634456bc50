// Package buildsys is the driver for the steps that CMake and Meson add between
// compiles and links, and that run those programs themselves.
package buildsys

import (
	"context"
	"os"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

const (
	name        = "buildsys"
	familyCMake = "cmake"
	familyMeson = "meson"
)

type buildsysDriver struct{}

// New returns the driver. It is also a driver.Relocator.
func New() driver.Driver { return buildsysDriver{} }

// Describe implements driver.Driver.
func (buildsysDriver) Describe(context.Context) (driver.Info, error) {
	return driver.Info{Name: name, Revision: 1, Subcommands: [][]string{
		{familyCMake, "-E", "cmake_ninja_dyndep"}, {familyMeson, "--internal", "symbolextractor"},
	}}, nil
}

// Identify implements driver.Driver.
func (buildsysDriver) Identify(ctx context.Context, req driver.IdentifyRequest) (driver.Tool, error) {
	identify := identifyCMake
	if toolchain.ProgramName(req.Path) == familyMeson {
		identify = identifyMeson
	}
	tool, err := identify(ctx, req)
	tool.Driver, tool.Unlocked = name, true
	return tool, err
}

// Analyze implements driver.Driver.
func (buildsysDriver) Analyze(_ context.Context, req driver.AnalyzeRequest) (driver.Plan, error) {
	plan := planCollation
	if req.Tool.Family == familyMeson {
		plan = planExtraction
	}
	return plan(req), nil
}

// Account implements driver.Driver.
func (buildsysDriver) Account(_ context.Context, req driver.AccountRequest) (driver.Account, error) {
	if req.Tool.Family == familyMeson {
		// An empty file has every user linked again, and comes with a warning that is given once.
		if info, err := os.Stat(toolchain.Abs(req.Command.Dir, req.Plan.Outputs[0].Path)); err != nil || info.Size() == 0 {
			return driver.Account{Uncacheable: "Meson found no symbols"}, nil
		}
	}
	return driver.Account{}, nil
}

// VisibleRoots implements driver.Relocator. Nothing is renamed in these steps.
func (buildsysDriver) VisibleRoots(context.Context, driver.AnalyzeRequest) ([]driver.Root, error) {
	return nil, nil
}

// Spell implements driver.Driver.
func (buildsysDriver) Spell(context.Context, driver.SpellRequest) (driver.Spelling, error) {
	return driver.Spelling{}, driver.ErrUnsupported
}

// Diagnose implements driver.Driver. Their messages name no place in a source.
func (buildsysDriver) Diagnose(context.Context, driver.DiagnoseRequest) ([]driver.Diagnostic, error) {
	return nil, nil
}
