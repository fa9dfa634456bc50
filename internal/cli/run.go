package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/build"
	"github.com/saggar-build/saggar/internal/build/relay"
	"github.com/saggar-build/saggar/internal/build/runner"
	"github.com/saggar-build/saggar/internal/cli/format"
	"github.com/saggar-build/saggar/internal/cli/intercept"
	"github.com/saggar-build/saggar/internal/cli/progress"
	"github.com/saggar-build/saggar/internal/store/record"
	"github.com/saggar-build/saggar/toolchain"
)

func newRun() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [--] COMMAND [ARGS...]",
		Short: "Run pip, python, make or cmake, with Saggar doing their builds",
		Long: `Run a command with Saggar as its ninja, and as the builder of the extensions
of setup scripts and of PyTorch's load and load_inline. The compilers that make
and Python start, as for torch.compile, go through Saggar too. The project needs
no change. All its builds make one record, and the exit code is the command's.`,
		Example: `  saggar run -- pip install .
  saggar run -- python train.py
  saggar run -- make -j8
  saggar run -- cmake -B build`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("give a command, as in 'saggar run -- pip install .'")
			}
			return runCommand(cmd.Context(), args)
		},
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func runCommand(ctx context.Context, args []string) error {
	began := time.Now()
	session, err := startSession(".", runner.Options{})
	if err != nil {
		return err
	}
	id := session.Lead()
	env, finish := prepareRun(session.Settings.Home, id, args[0])
	exit, err := runCatchingCompilers(session, args, env)
	limit := session.Settings.TimeLimit
	stopped := limit.Over(config.Command)
	if err != nil {
		printError(err)
	}
	heard := finish()
	session.KeepWarnings(heard.Notices)
	printSummary(session, id, began)
	if stopped || limit.Over(config.Steps) && heard.OutOfTime {
		// An installer hides its builds' exit codes, and a script may make do without an extension.
		printError(build.OutOfTime(limit))
		exit = intercept.Exit{Code: build.ExitOutOfTime}
	} else if exit.Code != 0 {
		explainCommand(ctx, session, args[0], exit, heard.Endings)
	}
	session.Finish(exit.Code)
	exit.Reraise()
	return exitCode(exit.Code)
}

// printSummary prints the counts of all the builds that joined a record, if they had steps.
func printSummary(session *runner.Session, id string, began time.Time) {
	whole, err := record.Open(session.Settings.Home, id)
	if err != nil || whole.Counts.Total() == 0 {
		return
	}
	c := whole.Counts
	fmt.Fprintln(os.Stderr, "saggar:", progress.Summary{
		Ran: c.Ran + c.Remote, Cached: c.Cached, Failed: c.Failed, Took: time.Since(began), Saved: c.Saved, Reuse: format.Reuse(whole, time.Time{}),
	})
}

// prepareRun returns the command's environment, and a function to call when it has
// ended. If a part cannot be set up, it prints one line, and the command runs
// without it.
func prepareRun(home, id, command string) (env []string, finish func() relay.Heard) {
	// With no listener, any build may have been stopped.
	unheard := func() relay.Heard { return relay.Heard{OutOfTime: true} }
	folder, err := intercept.Folder(home)
	if err == nil {
		env, err = intercept.Environment(folder, command, os.Environ())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "saggar: the command runs without Saggar, whose home cannot be used:", err)
		return os.Environ(), unheard
	}
	if folder != home {
		fmt.Fprintf(os.Stderr, "saggar: a search path cannot hold the home's path, so saggar run keeps its ninja and its Python hook in %s\n", folder)
	}
	listener, err := relay.Listen(id, os.Stderr, progress.DetectTerminal(os.Stderr).Smart)
	if err != nil {
		fmt.Fprintln(os.Stderr, "saggar: progress will not show, and each build will have its own record:", err)
		return env, unheard
	}
	return toolchain.Setenv(env, listener.Setting), listener.Close
}
