package drivertest

import (
	"context"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/saggar-build/saggar/driver"
)

// driverPair is one driver, both in process and as a plugin.
type driverPair struct {
	local, plugin driver.Driver
}

// question is a method of a driver, such as driver.Driver.Analyze.
type question[Request, Answer any] = func(driver.Driver, context.Context, Request) (Answer, error)

// ask puts a question both ways, requires one answer, and returns the plugin's.
func ask[Request, Answer any](t *testing.T, d driverPair, method question[Request, Answer], req Request) (Answer, error) {
	t.Helper()
	want, wantErr := method(d.local, t.Context(), req)
	got, err := method(d.plugin, t.Context(), req)
	if errorKind(err) != errorKind(wantErr) {
		t.Fatalf("%T gave the error %v in process, but %v as a plugin", req, wantErr, err)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err == nil && diff != "" {
		t.Fatalf("%T has two answers (- in process, + as a plugin):\n%s", req, diff)
	}
	return got, err
}

// errorKind is the part of a driver's error that Saggar acts on.
func errorKind(err error) string {
	switch {
	case err == nil:
		return "none"
	case errors.Is(err, driver.ErrNotMine):
		return "not mine"
	case errors.Is(err, driver.ErrUnsupported):
		return "unsupported"
	case errors.As(err, new(*driver.PluginError)):
		return "broken plugin"
	}
	return "other"
}

// optional makes a question of a capability's method.
func optional[Capability, Request, Answer any](method func(Capability, context.Context, Request) (Answer, error)) question[Request, Answer] {
	return func(d driver.Driver, ctx context.Context, req Request) (Answer, error) {
		capable, ok := d.(Capability)
		if !ok {
			var none Answer
			return none, driver.ErrUnsupported
		}
		return method(capable, ctx, req)
	}
}
