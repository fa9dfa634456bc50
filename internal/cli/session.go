package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/saggar-build/saggar/internal/config"
	"github.com/saggar-build/saggar/internal/runner"
)

const defaultManifest = "build.ninja"

func addDirectoryFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVarP(dir, "directory", "C", ".", "act as if started in `DIR`")
	_ = cmd.MarkFlagDirname("directory")
}

// startSession enters dir, and starts a session with that folder's settings.
func startSession(dir string, options runner.Options) (*runner.Session, error) {
	if err := os.Chdir(dir); err != nil {
		return nil, err
	}
	settings, err := config.Load(".")
	if err != nil {
		return nil, err
	}
	options.Settings, options.Args = settings, os.Args
	if options.Notify == nil {
		options.Notify = func(line string) { fmt.Fprintln(os.Stderr, line) }
	}
	return runner.Start(options), nil
}
