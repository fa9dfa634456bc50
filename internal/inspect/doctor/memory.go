package doctor

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/saggar-build/saggar/internal/base/units"
	"github.com/saggar-build/saggar/internal/build"
	"github.com/saggar-build/saggar/internal/build/memlimit"
	"github.com/saggar-build/saggar/toolchain"
)

// compileMemory is what a file that includes torch's headers may take.
const compileMemory = 5 << 29

func (e *checker) memory() {
	jobs, _ := strconv.Atoi(toolchain.Getenv(e.Env, "MAX_JOBS"))
	jobs = cmp.Or(max(jobs, 0), e.Settings.Jobs, build.DefaultJobs())
	size := memlimit.MachineMemory()
	if limit := e.Settings.Memory; limit > 0 && limit < cmp.Or(size, math.MaxInt64) {
		size = limit
	}
	detail := fmt.Sprintf("%s for -j%d", units.Size(size), jobs)
	switch fit := size / compileMemory; {
	case size == 0:
		e.ok("memory", "not known on this system; -j%d", jobs)
	case fit == 0:
		e.add("memory", Warning, fmt.Sprintf("%s, and one compile with torch's headers may take %s", detail, units.Size(compileMemory)),
			"give builds more memory: see SAGGAR_MEMORY, and the limit of any container")
	case fit < int64(jobs):
		// The scheduler holds steps back, so there is nothing to mend.
		e.ok("memory", "%s; with torch's headers, about %d will run at once", detail, fit)
	default:
		e.ok("memory", "%s", detail)
	}
}
