package intercept

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

// ExitOf returns the Exit that has a shell's code.
func ExitOf(code int, bySignal bool) Exit {
	if bySignal {
		return Exit{Code: code, signal: syscall.Signal(code - signalled)}
	}
	return Exit{Code: code}
}

// interruption is the cause of a context that a signal ended. A step gets the same.
type interruption struct{ signal syscall.Signal }

func (i interruption) Error() string     { return i.signal.String() }
func (i interruption) Signal() os.Signal { return i.signal }

// UntilSignal returns a context that ends with a signal which would have ended a
// command. received then says how that command would have ended.
func UntilSignal() (_ context.Context, received func() Exit) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := notify()
	go func() { cancel(interruption{(<-signals).(syscall.Signal)}) }()
	return ctx, func() Exit {
		cause, _ := errors.AsType[interruption](context.Cause(ctx))
		return ExitOf(signalled+int(cause.signal), true)
	}
}

func notify() chan os.Signal {
	signals := make(chan os.Signal, 8)
	for _, s := range relayedSignals() {
		// One that is ignored, as under nohup, is so for the command too.
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals
}
