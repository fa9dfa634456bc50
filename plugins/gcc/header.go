package gcc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/depfile"
	"github.com/saggar-build/saggar/toolchain/include"
)

// maxPredicted bounds the headers that are found by scanning rather than by the
// preprocessor. Scanning starts no process, but counts every conditional branch,
// and each header too many is one more to check at every later build.
const maxPredicted = 250

// accountSources adds what the sources included or sought in vain, and returns
// the precompiled headers among it.
func (run *finishedRun) accountSources(ctx context.Context) (precompiled []string) {
	for _, file := range run.sources {
		findings, err := run.findings(ctx, file)
		if err != nil {
			findings.Unknown = "its headers cannot be listed: " + err.Error()
		}
		run.refuse(findings.Unknown)
		run.account.Reads = append(run.account.Reads, findings.Reads...)
		run.account.Absent = append(run.account.Absent, findings.Absent...)
		precompiled = append(precompiled, findings.Precompiled...)
	}
	return precompiled
}

// implicitHeader is what gcc includes without being asked.
const implicitHeader = "stdc-predef.h"

// accountLinks adds the symlinks by which an observed compile found headers. gcc
// opens a system header by its real path, if that is shorter.
func (run *finishedRun) accountLinks(ctx context.Context, read include.Sources) {
	seen := include.Compile{Dir: run.Dir, Dirs: run.request.Folders, Forced: run.forced, Implicit: []string{implicitHeader}}
	if links, ok := read.Links(seen); ok {
		run.account.Reads = append(run.account.Reads, links...)
		return
	}
	for _, file := range run.sources {
		compile, err := run.includeSearch(ctx, file)
		if err != nil {
			run.refuse("its include folders cannot be listed: " + err.Error())
		}
		run.account.Reads = append(run.account.Reads, run.driver.scanner.Explain(compile, run.request.Reads).Reads...)
	}
}

func (run *finishedRun) findings(ctx context.Context, file source) (include.Findings, error) {
	scanner := &run.driver.scanner
	compile, err := run.includeSearch(ctx, file)
	if err != nil || file.preprocessed() {
		return scanner.Explain(compile, nil), err
	}
	if run.failed() {
		// The depfile may be an earlier run's. What a replay needs is all that
		// matters, so whatever the preprocessor lists before it fails will do.
		headers, _ := run.listHeaders(ctx, file, "-MG")
		headers = slices.DeleteFunc(headers, func(path string) bool { return fileState(run.abs(path)) == "" })
		if len(headers) > 0 {
			return scanner.Explain(compile, headers), nil
		}
		return scanner.Guess(compile), nil
	}

	var headers []string
	if run.writesDepfile() && len(run.sources) == 1 {
		if headers, err = readDepfile(run.abs(run.depfile)); err == nil && run.headerList == "-MD" {
			return scanner.Explain(compile, headers), nil
		}
	}
	// -MMD leaves out system headers, and no option lists them as well without
	// changing the depfile or the messages.
	if findings, ok := scanner.Predict(compile, headers, maxPredicted); ok {
		return findings, nil
	}
	all, err := run.listHeaders(ctx, file)
	return scanner.Explain(compile, append(headers, all...)), err
}

// listHeaders runs the preprocessor again for a source's full list of headers.
func (run *finishedRun) listHeaders(ctx context.Context, file source, extra ...string) ([]string, error) {
	list := filepath.Join(run.request.Scratch, "all-headers.d")
	defer os.Remove(list)
	if run.has("-fpch-preprocess") && run.tool.Family == familyGCC {
		extra = append(extra, "-fpch-deps")
	}
	args := run.preprocessorArgs(file, append(extra, "-w", "-M", "-MT", "object", "-MF", list)...)
	output, failure := toolchain.Probe(ctx, run.Dir, run.Env, args...)
	headers, err := readDepfile(list)
	if failure != nil {
		message, _, _ := strings.Cut(string(output), "\n")
		err = errors.New("the preprocessor failed: " + message)
	}
	return headers, err
}

func readDepfile(path string) ([]string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parsed, err := depfile.Parse(text)
	if err == nil && len(parsed.Targets) == 0 {
		err = fmt.Errorf("%s is empty", path)
	}
	return parsed.Inputs, err
}

// includeSearch asks the compiler where it searches. Reading that from the
// options would miss its own folders, and its rules for repeated ones.
func (run *finishedRun) includeSearch(ctx context.Context, file source) (include.Compile, error) {
	compile := include.Compile{
		Dir:       run.Dir,
		Sources:   []string{file.path},
		EmbedDirs: slices.Concat(run.embedDirs, run.searchDirs),
	}
	if file.preprocessed() {
		return compile, nil
	}
	compile.Forced, compile.Defines = run.forced, run.defines
	if run.tool.Family == familyGCC {
		compile.Implicit, compile.Precompiled = []string{implicitHeader}, []string{".gch"}
	} else if len(run.forced) > 0 {
		compile.Precompiled = []string{".pch", ".gch"}
	}

	// The compiler drops folders that are missing or are the same as another,
	// and a build may change which those are.
	var state strings.Builder
	for _, folder := range run.allSearchDirs() {
		resolved, _ := filepath.EvalSymlinks(run.abs(folder))
		state.WriteString(resolved + "\x00")
	}
	args := append(run.wordsFor(searches), "-w", "-E", "-v", "-x", strings.TrimSuffix(file.language, "-header"), os.DevNull)
	output, err := run.driver.probe(ctx, run.tool, run.Command, state.String(), args...)
	if err != nil {
		return compile, err
	}
	return compile, readSearchPath(output, &compile)
}

// readSearchPath reads the folders from the output of -E -v.
func readSearchPath(output string, compile *include.Compile) error {
	var list *[]string
	for line := range strings.SplitSeq(output, "\n") {
		switch folder, indented := strings.CutPrefix(line, " "); {
		case strings.HasPrefix(line, `ignoring nonexistent directory "`):
			compile.MissingDirs = append(compile.MissingDirs, line[strings.IndexByte(line, '"')+1:len(line)-1])
		case strings.HasPrefix(line, `#include "..."`):
			list = &compile.QuoteDirs
		case strings.HasPrefix(line, "#include <...>"):
			list = &compile.Dirs
		case line == "End of search list.":
			return nil
		case list == nil || !indented || strings.HasSuffix(line, " (framework directory)"):
		case strings.HasSuffix(line, " (headermap)"):
			return errors.New("it uses a header map")
		default:
			*list = append(*list, folder)
		}
	}
	return errors.New("the compiler does not print its search path")
}
