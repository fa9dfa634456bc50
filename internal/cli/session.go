package cli

import (
	"fmt"
	"os"

	"github.com/saggar-build/saggar/internal/config"
	"github.com/saggar-build/saggar/internal/runner"
)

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
