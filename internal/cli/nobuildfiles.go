package cli

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/shell"
	"github.com/saggar-build/saggar/internal/frontend/ninja"
)

// otherProjects are the files that other build systems start from, each with the
// command that takes Saggar there.
var otherProjects = []struct{ file, command string }{
	{"setup.py", "pip install ."},
	{"pyproject.toml", "pip install ."},
	{"CMakeLists.txt", "cmake -B build"},
	{"meson.build", "meson setup build"},
	{"Makefile", "make"},
}

var errNoGraph = errors.New("there is no " + ninja.DefaultManifest + " or BUILD file")

// noBuildFilesError is the error of a folder with no manifest and no BUILD files.
// It points to a manifest nearby, or to the way in for the project that is there.
func noBuildFilesError(dir string) error {
	lack := fmt.Errorf("%w in %s", errNoGraph, dir)
	useFolder := func(folder string) error { return fmt.Errorf("%w; try -C %s", lack, shell.QuotePOSIX(folder)) }
	if below := filepath.Join(dir, "build"); holds(below, ninja.DefaultManifest) {
		return useFolder(below)
	}
	for _, project := range otherProjects {
		if holds(dir, project.file) {
			return fmt.Errorf("%w; for its %s, try 'saggar run -- %s'", lack, project.file, project.command)
		}
	}
	for above := dir; above != filepath.Dir(above); {
		if above = filepath.Dir(above); holds(above, ninja.DefaultManifest) {
			return useFolder(above)
		}
	}
	return lack
}

func holds(dir, name string) bool { return files.Lstat(filepath.Join(dir, name)).Kind != files.Absent }
