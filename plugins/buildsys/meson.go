package buildsys

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/pytool"
)

// identifyMeson describes its symbol extractor, which filters what readelf and nm print.
func identifyMeson(ctx context.Context, req driver.IdentifyRequest) (driver.Tool, error) {
	python, ok := pytool.Interpreter(req.Path, "mesonbuild.mesonmain")
	if !ok || runtime.GOOS != "linux" {
		return driver.Tool{}, fmt.Errorf("%s: %w", req.Path, driver.ErrNotMine)
	}
	found, err := pytool.Find(ctx, python, "mesonbuild", "", req.Env)
	if err != nil {
		return driver.Tool{}, err
	}
	tool := driver.Tool{
		Family: familyMeson, Path: filepath.Join(found.Folder, "scripts", "symbolextractor.py"), Report: "Meson on Python " + found.Python,
		// The second has Meson's version.
		Files:     append(found.Rivals(), filepath.Join(found.Folder, "coredata.py")),
		Programs:  []driver.Program{{Name: filepath.Base(python), Path: python}},
		Variables: pytool.Variables(), Unobserved: true,
		Details: map[string]string{detailFolders: strings.Join(slices.Concat(found.Path, found.Prefixes), "\x00")},
	}
	tool.Variables.Keyed = append(tool.Variables.Keyed, "NM", "READELF", "GNUTARGET", "POSIXLY_CORRECT")
	for _, program := range []string{"nm", "readelf"} {
		path, ok := toolchain.LookPath(program, filepath.Dir(req.Path), req.Env)
		if !ok || toolchain.IsScript(path) {
			return driver.Tool{}, fmt.Errorf("%s has no plain %s to run: %w", req.Path, program, driver.ErrNotMine)
		}
		tool.Programs = append(tool.Programs, driver.Program{Name: program, Path: path, OnPath: true})
		tool.Files = append(tool.Files, toolchain.SharedLibraries(req.Env, path)...)
	}
	return tool, nil
}

// detailFolders are those that the interpreter needs.
const detailFolders = "python-folders"

// planExtraction describes the step that lists a shared library's symbols. Its
// arguments are the build folder, the library, an import library and the output.
func planExtraction(req driver.AnalyzeRequest) driver.Plan {
	words := req.Command.Args[min(3, len(req.Command.Args)):]
	if len(words) != 4 || slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") }) {
		return driver.Plan{Opaque: "it extracts symbols for another system"}
	}
	if len(toolchain.Select(req.Command.Env, []string{"NM", "READELF"})) > 0 {
		return driver.Plan{Opaque: "$NM or $READELF names the programs that it runs"}
	}
	return driver.Plan{
		Kind: driver.Scan, Args: req.Command.Args, Inputs: []string{words[1]}, Outputs: []driver.Output{{Path: words[3]}},
		SearchDirs: strings.Split(req.Tool.Details[detailFolders], "\x00"), Relocated: len(req.Roots) > 0,
		Env: []string{pytool.SearchPath(req.Command.Env)},
	}
}
