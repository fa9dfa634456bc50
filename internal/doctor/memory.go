package doctor

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/saggar-build/saggar/internal/build"
	"github.com/saggar-build/saggar/internal/units"
	"github.com/saggar-build/saggar/toolchain"
)

// compileMemory is what a file that includes torch's headers may take.
const compileMemory = 5 << 29

func (e *examination) memory() {
	jobs, _ := strconv.Atoi(toolchain.Getenv(e.Env, "MAX_JOBS"))
	jobs = cmp.Or(max(jobs, 0), e.Settings.Jobs, build.DefaultJobs())
	size := memorySize(os.DirFS("/"))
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

// memorySize is the least of the machine's memory and its cgroups' limits, on a
// Linux whose root is given. It is 0 elsewhere.
func memorySize(root fs.FS) (size int64) {
	read := func(name string) string {
		text, _ := fs.ReadFile(root, name)
		return string(text)
	}
	if _, err := fmt.Sscanf(read("proc/meminfo"), "MemTotal: %d kB", &size); err != nil {
		return 0
	}
	size <<= 10
	limits := []string{"sys/fs/cgroup/memory.max", "sys/fs/cgroup/memory/memory.limit_in_bytes"}
	for line := range strings.Lines(read("proc/self/cgroup")) {
		if group, ok := strings.CutPrefix(strings.TrimSpace(line), "0::/"); ok {
			for ; group != "." && group != "/"; group = path.Dir(group) {
				limits = append(limits, path.Join("sys/fs/cgroup", group, "memory.max"))
			}
		}
	}
	for _, name := range limits {
		if limit, err := strconv.ParseInt(strings.TrimSpace(read(name)), 10, 64); err == nil {
			size = min(size, limit)
		}
	}
	return size
}
