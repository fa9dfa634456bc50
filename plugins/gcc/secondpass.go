package gcc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/toolchain"
)

// secondPass is what preprocessing a source again has shown.
type secondPass struct {
	// text has its #include lines, and markers for the time macros.
	text    []byte
	headers []string
}

func (run *finishedRun) secondPass(ctx context.Context, file source) (secondPass, error) {
	pass, err := run.preprocessAgain(ctx, file)
	if err != nil && !run.failed() && run.tool.Family == familyGCC {
		// A header may be on the search path only in its precompiled form, as Meson has
		// it. That must then list the headers in it, whose macros the source can use.
		if again, failure := run.preprocessAgain(ctx, file, "-fpch-preprocess", "-fpch-deps"); failure == nil && again.listsPrecompiled() {
			pass, err = again, nil
		}
	}
	return pass, err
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
	output, failure := toolchain.Probe(ctx, run.Dir, run.Env, slices.Concat(args[:1], clockMarkers(), more, args[1:])...)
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
