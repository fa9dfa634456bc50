package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/saggar-build/saggar/internal/build/relay"
	"github.com/saggar-build/saggar/internal/build/runner"
	"github.com/saggar-build/saggar/internal/cli/intercept"
	"github.com/saggar-build/saggar/internal/inspect/diagnose"
	"github.com/saggar-build/saggar/internal/inspect/replay"
	"github.com/saggar-build/saggar/internal/store/record"
)

// explainCommand prints and records why the command of a `saggar run` failed.
func explainCommand(ctx context.Context, session *runner.Session, program string, exit intercept.Exit, endings []relay.Ending) {
	if exit.Printed != "" {
		// What it ran in Python were only its checks.
		endings = []relay.Ending{{Program: program, Output: exit.Printed, PassesOn: true, Dir: session.Dir()}}
	}
	whole, err := session.Record()
	if err != nil {
		whole = new(record.Record)
	}
	failed := diagnose.Collector{Try: replay.Try, Keep: session.KeepDiagnosis}
	fmt.Fprint(os.Stderr, diagnose.Summary(failed.Command(ctx, session.Settings, whole, endings)))
}
