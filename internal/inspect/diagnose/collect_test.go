package diagnose

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/store/record"
)

func TestFailuresDoNotHoldTheirOutput(t *testing.T) {
	const steps, size = 10, 128 << 10
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	var c Collector
	var before int64
	noise := strings.Repeat(strings.Repeat("-", 1023)+"\n", size>>10)
	for i := range steps {
		output := fmt.Sprintf("a.c:%d:1: error: first\n%sa.c:99:1: error: last\n", i+1, noise)
		if i%10 == 9 {
			output = noise + output
		}
		c.Add(config.Settings{}, &record.Step{Outputs: []string{"a.o"}, Result: record.Failed, ExitCode: 1, Output: []byte(output)})
		if i == 0 {
			before = live()
		}
	}
	if held := live() - before; held > 3*size {
		t.Errorf("%d failures hold %d bytes", steps, held)
	}
	failures := c.close(t.Context())
	for i, f := range failures {
		if f.First.Message != "first" || f.First.Location.Line != i+1 {
			t.Errorf("failure %d starts with %+v", i, f.First)
		}
	}
	if len(failures) != steps || failures[0].Errors != 2 {
		t.Errorf("%d failures, the first with %d errors", len(failures), failures[0].Errors)
	}
}
