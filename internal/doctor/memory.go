package doctor

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/saggar-build/saggar/internal/budget"
	"github.com/saggar-build/saggar/internal/build"
	"github.com/saggar-build/saggar/internal/units"
	"github.com/saggar-build/saggar/toolchain"
)

// compileMemory is what a file that includes torch's headers may take.
const compileMemory = 5 << 29

func (e *examination) memory() {
	jobs, _ := strconv.Atoi(toolchain.Getenv(e.Env, "MAX_JOBS"))
	jobs = cmp.Or(max(jobs, 0), e.Settings.Jobs, build.DefaultJobs())
	size := budget.MachineMemory()
	if size == 0 {
		e.ok("memory", "not known on this system; %d jobs", jobs)
		return
	}
	detail := fmt.Sprintf("%s for %d jobs", units.Size(size), jobs)
	if fit := max(size/compileMemory, 1); fit < int64(jobs) {
		e.add("memory", Warning, fmt.Sprintf("%s, and a compile with torch's headers may take %s", detail, units.Size(compileMemory)),
			fmt.Sprintf("set MAX_JOBS=%d for such builds", fit))
		return
	}
	e.ok("memory", "%s", detail)
}
