package gcc

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/include"
)

// clockUse says how a compile's result depends on the time, or "". A mention of
// a time macro only raises the question, since libraries have them in branches
// and macros that few use. The preprocessor settles it.
func (run *finishedRun) clockUse(ctx context.Context, read include.Sources, precompiled []string) string {
	mentions := read.Clock(run.defines)
	for _, path := range precompiled {
		hidden, err := run.precompiledMentions(ctx, path)
		if err != nil {
			return "the headers in " + path + " cannot be listed: " + err.Error()
		}
		mentions = append(mentions, hidden...)
	}
	mentions = slices.DeleteFunc(mentions, func(use include.ClockUse) bool { return run.fixedByEpoch(use.Macro) })
	if len(mentions) == 0 {
		return ""
	}
	for _, file := range run.sources {
		if use, ok := run.expandsAny(ctx, file, mentions); ok {
			return "it depends on the time, through " + use.Macro + " in " + cmp.Or(use.File, "the command")
		}
	}
	return ""
}

func (run *finishedRun) fixedByEpoch(macro string) bool {
	const gccWithEpoch, clangWithEpoch = 7, 16
	if toolchain.Getenv(run.Env, "SOURCE_DATE_EPOCH") == "" || !atLeast(run.tool, gccWithEpoch, clangWithEpoch) {
		return false
	}
	if run.tool.Family == familyClang {
		// Apple numbers its releases differently.
		return !targetsApple(run.tool)
	}
	return macro != "__TIMESTAMP__"
}

// precompiledMentions scans the headers inside a precompiled one, whose macros
// the source may use although the compile does not read them.
func (run *finishedRun) precompiledMentions(ctx context.Context, path string) ([]include.ClockUse, error) {
	path = run.abs(path)
	return run.driver.clockUses.Get([]string{path, fileState(path)}, func() ([]include.ClockUse, error) {
		headers, err := run.listHeaders(ctx, run.sources[0])
		return run.driver.scanner.Read(run.Dir, headers).Clock(nil), err
	})
}

// expandsAny preprocesses a source with markers for the time macros, and
// returns one that reached the output. If that fails, the first counts.
func (run *finishedRun) expandsAny(ctx context.Context, file source, mentions []include.ClockUse) (include.ClockUse, bool) {
	const marker = "saggar-saw-"
	if file.language == "assembler" {
		return include.ClockUse{}, false
	}
	path := filepath.Join(run.request.Scratch, "clock.i")
	defer os.Remove(path)
	extra := []string{"-w", "-E", "-P", "-o", path}
	for _, use := range mentions {
		extra = append(extra, "-D"+use.Macro+`="`+marker+use.Macro+`"`)
	}
	// These would leave macros unexpanded, or restore the real ones.
	args := slices.DeleteFunc(run.preprocessorArgs(file, extra...), func(arg string) bool {
		return arg == "-fpch-preprocess" || arg == "-fdirectives-only" || arg == "-frewrite-includes"
	})
	if _, err := toolchain.Probe(ctx, run.Dir, run.Env, args...); err != nil || file.preprocessed() || len(run.precompiled) > 0 {
		return mentions[0], true
	}
	text, err := os.ReadFile(path)
	for _, use := range mentions {
		if err != nil || bytes.Contains(text, []byte(marker+use.Macro)) {
			return use, true
		}
	}
	return include.ClockUse{}, false
}
