package gcc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/toolchain/depfile"
	"github.com/saggar-build/saggar/toolchain/include"
)

// implicitHeader is what gcc includes without being asked.
const implicitHeader = "stdc-predef.h"

// accountSource adds what a source's compile depended on that the kernel did not
// report. Only the preprocessor knows what macros made, so it runs once more.
func (run *finishedRun) accountSource(ctx context.Context, file source) {
	// Such a step is never cached, and its code may do what must not be done twice.
	once := run.request.Plan.UnknownCode != "" || run.tool.Wrapper != ""
	switch {
	case run.request.Observed && (once || run.failed() || !run.mayUseClock(file)):
		return
	case once:
		run.guessSource(ctx, file)
		return
	}
	pass, err := run.secondPass(ctx, file)
	if !run.failed() {
		if err != nil {
			run.refuse(err.Error())
		}
		run.refuse(run.clockUse(pass))
	}
	if run.request.Observed {
		return
	}
	findings, err := run.findings(ctx, file, pass)
	if err != nil {
		run.refuse("its headers cannot be listed: " + err.Error())
	}
	run.refuse(findings.Unknown)
	for _, header := range findings.Unnamed {
		// gcc lists a system header by its real path, if that is shorter.
		if run.tool.Family == familyGCC && !strings.HasPrefix(header, run.request.Scratch) {
			run.refuse("a macro may have named " + header + " by way of a symlink")
		}
	}
	run.account.Reads = append(run.account.Reads, findings.Reads...)
	run.account.Absent = append(run.account.Absent, findings.Absent...)
}

// guessSource adds the headers of the depfile, and of every branch of the source.
func (run *finishedRun) guessSource(ctx context.Context, file source) {
	compile, _ := run.includeSearch(ctx, file)
	findings, ok := run.driver.scanner.Predict(compile, run.ownHeaders(), math.MaxInt)
	if !ok {
		run.refuse(findings.Unknown)
	}
	run.account.Reads = append(run.account.Reads, findings.Reads...)
	run.account.Absent = append(run.account.Absent, findings.Absent...)
}

// ownHeaders are those of the command's depfile. It may leave out the system's, or
// those in a precompiled header. For nvcc it has the devices' too.
func (run *finishedRun) ownHeaders() []string {
	if !run.writesDepfile() || len(run.sources) != 1 || run.failed() {
		return nil
	}
	headers, _ := readDepfile(run.abs(run.depfile))
	return headers
}

func (run *finishedRun) findings(ctx context.Context, file source, pass secondPass) (include.Findings, error) {
	scanner := &run.driver.scanner
	compile, err := run.includeSearch(ctx, file)
	if run.failed() {
		// The depfile may be an earlier run's. What a replay needs is all that
		// matters, so whatever the preprocessor lists before it fails will do.
		headers := slices.DeleteFunc(pass.headers, func(path string) bool { return fileState(run.abs(path)) == "" })
		if len(headers) > 0 {
			return scanner.Explain(compile, headers), nil
		}
		return scanner.Guess(compile), nil
	}
	compile.Preprocessed = pass.text
	compile.NotAssembled = run.stage == "-E" || run.stage == "-S" || run.makesPrecompiledHeader()
	return scanner.Explain(compile, append(run.ownHeaders(), pass.headers...)), err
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
		Assembly:  file.isAssembly(),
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
