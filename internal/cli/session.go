package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/build/runner"
)

// startSession enters dir, and starts a session with that folder's settings.
func startSession(dir string, options runner.Options) (*runner.Session, error) {
	if err := os.Chdir(dir); err != nil {
		return nil, fileError("enter", dir, err)
	}
	settings, err := config.Load(".")
	if err != nil {
		return nil, err
	}
	options.Settings, options.Args, options.Process = settings, os.Args, runner.OwnProcess()
	if options.Notify == nil {
		options.Notify = func(line string) { fmt.Fprintln(os.Stderr, line) }
	}
	return runner.Start(options), nil
}

// withDrivers wraps a command that builds nothing, but needs the drivers of the
// folder that a flag names.
func withDrivers(dir *string, run func(*cobra.Command, *runner.Session) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		session, err := startSession(*dir, runner.Options{DryRun: true})
		if err != nil {
			return err
		}
		defer session.Finish(0)
		return run(cmd, session)
	}
}
