package ninjacli

import (
	"os"

	"github.com/saggar-build/saggar/internal/cli/ninjatool"
	"github.com/saggar-build/saggar/internal/frontend/ninja"
)

// runTool is -t NAME. Main has entered the folder of -C, and hands the error to
// report.
func runTool(f *flags, name string, args []string) error {
	code, err := ninjatool.Run(name, args, ninjatool.Config{
		Load:       f.loadGraph,
		LoadDyndep: ninja.LoadDyndep,
		Stdout:     os.Stdout,
		Stderr:     os.Stderr,
		DryRun:     f.DryRun,
		Verbose:    f.verbosity == verbose,
	})
	if err != nil {
		return err
	}
	return exitCode(code)
}
