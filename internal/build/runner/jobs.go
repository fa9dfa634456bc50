package runner

import (
	"context"
	"errors"
	"runtime/debug"
	"sync"

	"github.com/saggar-build/saggar/internal/build/jobserver"
	"github.com/saggar-build/saggar/internal/build/memlimit"
	"github.com/saggar-build/saggar/internal/engine/solve"
	"github.com/saggar-build/saggar/toolchain"
)

// commandResources are those of a Command: the job in which its build system started
// it, spare ones, and the memory that it shares with other such commands.
type commandResources struct {
	solve.Unlimited
	memory     func() *memlimit.Budget
	processors int
	// underMake is set if make decides how many jobs there are. tokens may return nil.
	underMake bool
	tokens    func() *jobserver.Client

	mu sync.Mutex
	// spare counts the jobs that it holds beyond the first.
	spare int
}

var _ solve.Forker = (*commandResources)(nil)

func (s *Session) newCommandResources(processors int) *commandResources {
	_, underMake := toolchain.LookupEnv(s.env, "MAKELEVEL")
	return &commandResources{
		processors: processors, underMake: underMake,
		tokens: sync.OnceValue(func() *jobserver.Client { return jobserver.OfRecipe(toolchain.Getenv(s.env, "MAKEFLAGS")) }),
		memory: sync.OnceValue(func() *memlimit.Budget {
			// From here on the process mostly waits, and what it holds is not in the budget.
			debug.SetGCPercent(100)
			debug.FreeOSMemory()
			s.budget.ShareWithPeers(s.Settings.Home, s.claims)
			return s.budget
		}),
	}
}

// takeSpare takes up to most jobs that nothing else uses, and returns how many.
func (r *commandResources) takeSpare(most int) (taken int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case most <= 0:
	case r.tokens() != nil:
		for taken < most && r.tokens().TryAcquire() {
			taken++
		}
	case !r.underMake:
		taken = max(0, min(most, r.processors-1-r.spare-r.memory().PeerThreads()))
	}
	r.spare += taken
	return taken
}

func (r *commandResources) giveBack(jobs int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.spare -= jobs; jobs > 0 && r.tokens() != nil; jobs-- {
		r.tokens().Release()
	}
}

// Admit implements solve.Resources.
func (r *commandResources) Admit(ctx context.Context, request solve.Request) (*solve.Grant, error) {
	spare := r.takeSpare(max(request.Threads, request.MostThreads) - 1)
	share, err := r.memory().AdmitAmongPeers(ctx, request, 1+spare)
	if err != nil {
		r.giveBack(spare)
		return nil, err
	}
	kept := min(spare, share.Threads-1)
	r.giveBack(spare - kept)
	return &solve.Grant{Share: shareWithJobs{share, r, kept}, Request: request, Threads: share.Threads, Waited: share.Waited}, nil
}

// Fork implements solve.Forker.
func (r *commandResources) Fork(ctx context.Context) (solve.Resources, func(), error) {
	if r.underMake && r.tokens() == nil {
		return nil, nil, errors.New("make has no jobs to share")
	}
	taken := false
	_, err := r.Wait(ctx, func() bool {
		taken = r.takeSpare(1) == 1
		return taken
	})
	if !taken {
		return nil, nil, err
	}
	return r, func() { r.giveBack(1) }, nil
}

type shareWithJobs struct {
	*memlimit.ListedShare
	resources *commandResources
	spare     int
}

func (s shareWithJobs) Release() {
	s.ListedShare.Release()
	s.resources.giveBack(s.spare)
}
