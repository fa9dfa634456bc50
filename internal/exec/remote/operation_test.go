package remote

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/exec/remote/remotetest"
	"github.com/saggar-build/saggar/internal/store/transfer"
)

func TestAnAbandonedOperationIsCancelled(t *testing.T) {
	server, settings := start(t, remotetest.Options{Token: "sesame"})
	server.Misbehave(remotetest.Stuck)
	settings.Exec, settings.StepTimeout, settings.Headers = settings.Cache, time.Hour, []config.Pair{{Name: "authorization", Value: "sesame"}}
	u := newUser(t, settings)
	ctx, abandon := context.WithCancel(t.Context())
	go func() {
		for u.executing.Load() == 0 && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		abandon()
	}()
	_, err := u.Execute(ctx, &Task{Args: []string{"true"}})
	if u.Close(); !errors.Is(err, context.Canceled) || server.TakeCounts().Cancelled != 1 {
		t.Errorf("it was not cancelled: %v", err)
	}
}

func TestBusyWorkersDoNotCostTheCache(t *testing.T) {
	t.Parallel()
	server, settings := start(t, remotetest.Options{})
	server.Misbehave(remotetest.Full)
	settings.Exec, settings.StepTimeout = settings.Cache, time.Hour
	u := newUser(t, settings)
	if _, err := u.Execute(t.Context(), &Task{Args: []string{"true"}}); err == nil || u.cache.life.Err() != nil {
		t.Errorf("the server was given up: %v", err)
	}
}

func TestAWarningNamesTheServerThatWasLost(t *testing.T) {
	u := newUser(t, config.Remote{Cache: config.Address{Host: "blobs"}, Exec: config.Address{Host: "workers"}})
	u.cache.giveUp(transfer.ErrTooSlow)
	u.NoteFailure(t.Context(), "a.o", transfer.ErrTooSlow)
	u.expectWarning(t, "grpc://blobs: ")
}

func TestAWorkerMayBeSlowerThanThisMachine(t *testing.T) {
	for _, c := range []struct {
		here, there     time.Duration
		slowerThanLocal bool
	}{{0, time.Hour, false}, {time.Minute, 2 * time.Minute, false}, {time.Millisecond, 8 * time.Second, false}, {time.Minute, 3 * time.Minute, true}} {
		o := operation{Client: &Client{settings: config.Remote{Timeout: 4 * time.Second}}, matched: func() time.Duration { return c.here }}
		if o.slowerThanLocal(c.there) != c.slowerThanLocal {
			t.Errorf("%+v", c)
		}
	}
}
