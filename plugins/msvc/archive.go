package msvc

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

func planArchive(req driver.AnalyzeRequest, command commandLine) (driver.Plan, error) {
	line, err := parseLink(command.args, archiveSwitches)
	if err != nil {
		return driver.Plan{}, err
	}
	library := line.last("out")
	if library == "" {
		// lib.exe writes into the current folder, and llvm-lib beside the input.
		return driver.Plan{}, errors.New("the command has no /OUT")
	}
	plan := driver.Plan{
		Kind:       driver.Archive,
		Args:       req.Command.Args,
		Inputs:     append(line.values("def"), line.files...),
		Outputs:    []driver.Output{{Path: library}},
		SearchDirs: archiveDirs(line, req.Command.Env),
	}
	if isLLVM(req.Tool.Family) {
		// A member is named by its path, as written or from the library's folder.
		plan.Relocated = len(req.Roots) > 0 && filepath.IsLocal(library) &&
			!slices.ContainsFunc(line.files, func(file string) bool {
				return !filepath.IsLocal(file) || !isFile(toolchain.Abs(req.Command.Dir, file))
			})
		return plan, nil
	}
	if line.has("def") {
		plan.Outputs = append(plan.Outputs, sideOutput(withExtension(library, ".exp")))
	}
	if !line.has("brepro") && req.Tool.AtLeast(14, 0) {
		plan.Args = append(slices.Clip(plan.Args), "/Brepro")
	}
	return plan, nil
}

func archiveDirs(line linkLine, env []string) []string {
	return append(line.values("libpath"), folderList(env, "LIB")...)
}

func accountArchive(req driver.AccountRequest, command commandLine) (driver.Account, error) {
	line, err := parseLink(command.args, archiveSwitches)
	if err != nil || req.Observed {
		return driver.Account{}, err
	}
	search := librarySearch{family: req.Tool.Family, dir: req.Command.Dir, dirs: archiveDirs(line, req.Command.Env)}
	err = search.archive(line.files)
	return driver.Account{Reads: search.reads.paths, Absent: search.absent.paths}, err
}
