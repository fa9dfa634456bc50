package remoteexec

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/engine/solve"
	"github.com/saggar-build/saggar/internal/exec/action"
)

type executorFunc func() (*footprint.Run, error)

func (f executorFunc) Run(context.Context, *plan.Node, *solve.Grant) (*footprint.Run, error) {
	return f()
}

func TestRace(t *testing.T) {
	for _, c := range []struct {
		name               string
		workerDies, edited bool
		// want is what the output holds afterwards, and "" if the race is declined.
		want string
	}{
		{name: "the worker's result is preferred", want: "remote"},
		{name: "the local run is taken over", workerDies: true, want: "local"},
		{name: "but not once its output was edited", workerDies: true, edited: true},
	} {
		output := filepath.Join(t.TempDir(), "a.o")
		write := func(content string) (*footprint.Run, error) {
			return &footprint.Run{Outcome: &action.Outcome{}, Remote: content == "remote"}, os.WriteFile(output, []byte(content), 0o666)
		}
		race := &Race{
			Local: executorFunc(func() (*footprint.Run, error) { return write("local") }), Delay: 1, Alive: func() bool { return true },
			Borrow: func(ctx context.Context, _ func() bool) (*solve.Grant, error) {
				return solve.Unlimited{}.Admit(ctx, solve.Request{})
			},
			Remote: func(_ context.Context, _ *plan.Node, rival Rival) (*footprint.Run, error) {
				for rival.Took() == 0 {
					time.Sleep(time.Millisecond)
				}
				if !c.workerDies {
					rival.Dismiss()
					return write("remote")
				}
				if c.edited {
					_, _ = write("another's")
				}
				return nil, &solve.Declined{}
			},
		}
		run, err := race.Run(t.Context(), &plan.Node{Outputs: []driver.Output{{Path: output}}}, nil)
		left, _ := os.ReadFile(output)
		if _, declined := errors.AsType[*solve.Declined](err); declined != (c.want == "") || string(left) != c.want || run != nil && run.Remote != (c.want == "remote") {
			t.Errorf("%s: the output holds %q, after %+v, %v", c.name, left, run, err)
		}
	}
}
