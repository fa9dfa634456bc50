package nvcc

import (
	"context"
	"slices"

	"github.com/saggar-build/saggar/driver"
)

// inheritInfluences gives the compile of one CUDA source what its host's plan says of
// variables and comments. The toolkit's own programs see only preprocessed text, unless
// an option has them look at the sources.
func (p *planner) inheritInfluences(hosts []driver.Plan) {
	unknownOption, _ := p.firstUnknownPhaseOption()
	if p.kind != driver.Compile || len(hosts) != 1 || !p.hasCUDASource() || unknownOption != "" {
		return
	}
	p.plan.Influences, p.plan.SearchLists = hosts[0].Influences, hosts[0].SearchLists
	p.plan.IgnoresComments = hosts[0].IgnoresComments && !slices.ContainsFunc(p.arguments, func(a argument) bool { return a.effect == embedsPaths })
}

// accountInfluences reads, for a compile that succeeded, what its passes show of both.
func (w *work) accountInfluences(ctx context.Context, req driver.AccountRequest, seen passes, account *driver.Account) {
	use := func(effect driver.Effect) {
		account.Used = append(account.Used, driver.Influenced(req.Plan.Influences, effect)...)
	}
	if seen.showsTime {
		use(driver.DateEffect)
	}
	if seen.beyondASCII {
		// The front ends may read it by the locale.
		use(driver.MessageEffect)
	}
	if !req.Observed {
		// Nothing lists the libraries that the toolkit's programs load.
		account.Used = append(account.Used, varLibraryPath)
	}
	lister, ok := w.compiler.driver.(driver.SourceLister)
	jobs, err := w.hostJobs(req.Scratch, req.Tool.Version)
	if !ok || err != nil || !req.Plan.IgnoresComments {
		return
	}
	var sources []string
	for _, pass := range inFolder(req.Scratch, ".ii") {
		more, _ := lister.SourceFiles(ctx, driver.SourceFilesRequest{
			Tool: jobs[0].tool, Command: w.command(jobs[0]), Reads: slices.Concat(req.Reads, account.Reads), Output: req.Output, Preprocessed: pass,
		})
		if len(more) == 0 {
			return
		}
		sources = append(sources, more...)
	}
	account.SourceFiles = sortedSet(sources)
}
