package gcc

import (
	"bytes"
	"cmp"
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

// implicitHeader is what gcc includes without being asked.
const implicitHeader = "stdc-predef.h"

// accountSource adds what a source's compile depended on that the kernel did not
// report. Only the preprocessor knows what macros made, so it runs once more.
func (run *finishedRun) accountSource(ctx context.Context, file source) {
	if run.request.Observed && (run.failed() || !run.mayUseClock(file)) {
		return
	}
	pass, err := run.preprocessAgain(ctx, file)
	if err != nil && !run.failed() && run.tool.Family == familyGCC {
		// A header may be on the search path only in its precompiled form, as Meson has
		// it. That must then list the headers in it, whose macros the source can use.
		if again, failure := run.preprocessAgain(ctx, file, "-fpch-preprocess", "-fpch-deps"); failure == nil && again.listsPrecompiled() {
			pass, err = again, nil
		}
	}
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
	// The command's own list may leave out the system's headers, or those in a
	// precompiled one. For nvcc it has the devices' too.
	headers := pass.headers
	if run.writesDepfile() && len(run.sources) == 1 {
		own, _ := readDepfile(run.abs(run.depfile))
		headers = append(own, headers...)
	}
	compile.Preprocessed = pass.text
	compile.Assembled, compile.AssemblerListed = run.assembled(file)
	return scanner.Explain(compile, headers), err
}

// secondPass is what preprocessing a source again has shown.
type secondPass struct {
	// text has its #include lines, and markers for the time macros.
	text    []byte
	headers []string
}

// listsPrecompiled reports whether the headers include one that was loaded precompiled.
func (pass secondPass) listsPrecompiled() bool {
	_, rest, _ := bytes.Cut(pass.text, []byte(`#pragma GCC pch_preprocess "`))
	path, _, found := bytes.Cut(rest, []byte(`.gch"`))
	return found && slices.ContainsFunc(pass.headers, func(header string) bool { return filepath.Base(header) == filepath.Base(string(path)) })
}

func (run *finishedRun) preprocessAgain(ctx context.Context, file source, more ...string) (secondPass, error) {
	if file.language == "assembler" {
		return secondPass{}, nil
	}
	if file.preprocessed() {
		// clang still expands macros in such a file.
		file.language, file.chosen = cmp.Or(strings.TrimSuffix(strings.TrimSuffix(file.language, "cpp-output"), "-"), "c"), true
	}
	list, text := filepath.Join(run.request.Scratch, "again.d"), filepath.Join(run.request.Scratch, "again.i")
	defer os.Remove(list)
	defer os.Remove(text)
	extra := []string{"-w", "-E", "-dI", "-MD", "-MT", "object", "-MF", list, "-o", text}
	if run.failed() {
		extra = []string{"-w", "-M", "-MG", "-MT", "object", "-MF", list}
	}
	// These would leave macros unexpanded, or restore the real ones.
	args := slices.DeleteFunc(run.preprocessorArgs(file, extra...), func(arg string) bool {
		return arg == "-fpch-preprocess" || arg == "-fdirectives-only" || arg == "-frewrite-includes" || arg == "-fpreprocessed"
	})
	// The markers go first, so that the command's own definitions win.
	output, failure := toolchain.Probe(ctx, run.Dir, run.Env, slices.Concat(args[:1], run.clockMarkers(), more, args[1:])...)
	var pass secondPass
	var unlisted, unwritten error
	pass.headers, unlisted = readDepfile(list)
	pass.text, unwritten = os.ReadFile(text)
	if failure != nil {
		message, _, _ := strings.Cut(string(output), "\n")
		return pass, errors.New("the preprocessor, run by itself, failed: " + message)
	}
	return pass, cmp.Or(unlisted, unwritten)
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
