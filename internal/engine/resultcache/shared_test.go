package resultcache

import (
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/store/cache"
)

func TestASharedResultMayWriteOnlyTheStepsOutputs(t *testing.T) {
	e := &Entry{node: &plan.Node{Outputs: []driver.Output{{Path: "/build/a.o"}, {Path: "/build/a.d", Optional: true}}}}
	for _, c := range []struct {
		paths []string
		fits  bool
	}{
		{[]string{"/build/a.o"}, true}, {[]string{"/build/a.o", "/build/a.d"}, true},
		{[]string{"/build/a.d"}, false}, {[]string{"/build/a.o", "/build/b.o"}, false}, {[]string{"/build/a.o", "/build/a.o/../../b"}, false},
	} {
		var result cache.Result
		for _, path := range c.paths {
			result.Outputs = append(result.Outputs, cache.Output{Path: path})
		}
		if err := e.fits(&result); (err == nil) != c.fits {
			t.Errorf("%v: %v", c.paths, err)
		}
	}
}
