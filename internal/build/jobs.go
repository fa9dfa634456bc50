package build

import (
	"cmp"
	"fmt"
	"os"
	"runtime"

	"github.com/saggar-build/saggar/internal/build/jobserver"
	"github.com/saggar-build/saggar/internal/build/schedule"
)

// Unlimited is the value of Options.Jobs for -j 0.
const Unlimited = -1

// DefaultJobs is ninja's choice: a little more than the processors that affinity
// and the cgroup's quota leave us.
func DefaultJobs() int {
	processors := min(runtime.NumCPU(), runtime.GOMAXPROCS(0))
	if processors <= 2 {
		return processors + 1
	}
	return processors + 2
}

// JobLimit is the most steps that run at once without a jobserver. 0 is no limit.
func (o *Options) JobLimit() int { return max(cmp.Or(o.Jobs, o.ConfiguredJobs, DefaultJobs()), 0) }

func (b *build) limits(tokens *jobserver.Client) schedule.Limits {
	limits := schedule.Limits{Jobs: b.JobLimit(), Load: b.MaxLoad, Failures: b.Failures, ExtraSteps: b.ExtraSteps}
	if tokens != nil {
		limits.Jobs, limits.Tokens = 0, tokens
	}
	return limits
}

// joinJobserver returns nil if there is none to join.
func (b *build) joinJobserver() *jobserver.Client {
	if b.Jobs != 0 || b.DryRun {
		return nil
	}
	makeflags := os.Getenv("MAKEFLAGS")
	address, err := jobserver.Find(makeflags)
	if err != nil {
		b.Say(Warning, fmt.Sprintf("Ignoring jobserver: %v [%s]", err, makeflags))
	}
	if address == "" {
		return nil
	}
	b.Say(Info, "Jobserver mode detected: "+makeflags)
	client, err := jobserver.Open(address)
	if err != nil {
		b.Say(Problem, "Could not initialize jobserver: "+err.Error())
	}
	return client
}
