// Command saggar-driver-gfortran teaches Saggar to cache gfortran's compiles. It
// is a third-party driver: it uses only Saggar's public packages.
package main

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

func main() { driver.Serve(gfortran{}) }

type gfortran struct{}

func (gfortran) Describe(context.Context) (driver.Info, error) {
	return driver.Info{Name: "gfortran", Revision: 1, Programs: []string{"gfortran", "gfortran-[0-9]*", "*-gfortran"}}, nil
}

func (gfortran) Identify(ctx context.Context, req driver.IdentifyRequest) (driver.Tool, error) {
	ask := func(flag string) string {
		output, _ := toolchain.Probe(ctx, filepath.Dir(req.Path), req.Env, req.Path, flag)
		return strings.TrimSpace(string(output))
	}
	report := ask("--version")
	if !strings.HasPrefix(report, "GNU Fortran") {
		return driver.Tool{}, driver.ErrNotMine
	}
	tool := driver.Tool{
		Driver: "gfortran", Path: req.Path, Family: "gfortran", Report: report,
		Version: ask("-dumpfullversion"), Target: ask("-dumpmachine"),
		Variables: driver.Variables{Keyed: []string{
			"CPATH", "C_INCLUDE_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX", "LD_LIBRARY_PATH", "SOURCE_DATE_EPOCH",
		}},
	}
	if toolchain.IsScript(req.Path) {
		tool.Wrapper = "it is a script"
	}
	// gfortran only starts other programs, so they are what a result depends on.
	for _, name := range []string{"f951", "as"} {
		answer := ask("-print-prog-name=" + name)
		if path, ok := toolchain.LookPath(answer, filepath.Dir(req.Path), req.Env); ok {
			tool.Programs = append(tool.Programs, driver.Program{Name: name, Path: path, OnPath: answer == name})
			tool.Files = append(tool.Files, toolchain.SharedLibraries(req.Env, path)...)
		}
	}
	return tool, nil
}

// Spell is for BUILD files and setup scripts, which have no Fortran.
func (gfortran) Spell(context.Context, driver.SpellRequest) (driver.Spelling, error) {
	return driver.Spelling{}, driver.ErrUnsupported
}
