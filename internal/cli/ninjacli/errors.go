package ninjacli

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/saggar-build/saggar/internal/build"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/frontend/ninja"
)

// exitCode is the error of a failure that has already been printed.
type exitCode int

func (e exitCode) Error() string { return "exit code " + strconv.Itoa(int(e)) }

// fatal is an error that ninja introduces with "fatal:", not "error:".
type fatal string

func (f fatal) Error() string { return string(f) }

// report prints an error as ninja would, and returns the exit code for it.
func report(err error) int {
	var (
		code     exitCode
		isFatal  fatal
		manifest *build.ManifestError
		stopped  *schedule.StoppedError
	)
	switch {
	case err == nil:
	case errors.As(err, &code):
		return int(code)
	case errors.As(err, &isFatal), ninja.IsFatal(err):
		fmt.Fprintln(os.Stderr, "ninja: fatal:", describe(err))
	case !errors.As(err, &manifest) && errors.As(err, &stopped):
		fmt.Printf("ninja: build stopped: %s.\n", describe(err))
	default:
		fmt.Fprintln(os.Stderr, "ninja: error:", describe(err))
	}
	return build.ExitCode(err)
}

func warn(message string) { fmt.Fprintln(os.Stderr, "ninja: warning:", message) }

// describe is an error's text, with the system's part capitalised as C has it.
func describe(err error) string {
	var errno syscall.Errno
	if !errors.As(err, &errno) {
		return err.Error()
	}
	text := errno.Error()
	if before, ok := strings.CutSuffix(err.Error(), text); ok {
		return before + strings.ToUpper(text[:1]) + text[1:]
	}
	return err.Error()
}
