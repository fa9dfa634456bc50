package runner

import (
	"testing"
	"time"
)

func TestOnlyMostOfALongBuildIsWorthAHint(t *testing.T) {
	for _, c := range []struct {
		architectures, dropped int
		cpu, other             time.Duration
		want                   bool
	}{
		{6, 5, time.Minute, 10 * time.Second, true},
		{6, 5, time.Minute, time.Minute, false},
		{6, 1, time.Minute, 0, false},
		{2, 1, time.Minute, 0, false},
		{6, 5, time.Second, 0, false},
	} {
		g := gpuTime{total: c.cpu + c.other, compiles: []gpuCompile{{architectures: c.architectures, cpu: c.cpu}}}
		if got := g.wasted(func(gpuCompile) int { return c.dropped }); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
