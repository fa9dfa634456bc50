package e2e

import (
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

func raceProgram() string { return filepath.Join(testtool.Root(), ".tools", "race", "saggar") }

var buildWithRaceDetector = sync.OnceValues(func() ([]byte, error) {
	build := exec.Command("go", "build", "-race", "-ldflags=-s -w", "-o", raceProgram(), "./cmd/saggar")
	build.Dir = testtool.Root()
	return build.CombinedOutput()
})

// detectRaces makes a data race in Saggar fail the project's builds, if the tests
// themselves run under the race detector.
func (p *cProject) detectRaces() {
	if info, ok := debug.ReadBuildInfo(); !ok || !slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return
	}
	if output, err := buildWithRaceDetector(); err != nil {
		p.t.Fatalf("go build: %v\n%s", err, output)
	}
	p.program, p.env = raceProgram(), append(p.env, "GORACE=halt_on_error=1 atexit_sleep_ms=0")
}
