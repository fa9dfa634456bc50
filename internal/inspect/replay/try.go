package replay

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/store/cache"
	"github.com/saggar-build/saggar/internal/store/record"
)

// Try is a [diagnose.Trial]. It replays a changed step with today's files.
func Try(ctx context.Context, settings config.Settings, step *record.Step, preprocess bool) (exitCode int, output []byte, err error) {
	// An interrupt must not leave the scratch folder behind.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	subject, err := NewSubject(step, cache.Open(settings.Home))
	if err != nil {
		return 0, nil, err
	}
	var printed bytes.Buffer
	options := Options{Current: true, changed: true, Printed: &printed, Say: func(string) {}}
	if preprocess {
		options.Preprocessed = io.Discard
	}
	report, err := Run(ctx, settings, subject, options)
	if err != nil {
		return 0, nil, err
	}
	return report.ExitCode(), printed.Bytes(), ctx.Err()
}
