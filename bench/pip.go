package main

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

//go:embed workloads/setup.py
var setupScript string

const buildSystem = "[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n"

// pipInstall installs a package of two torch extensions, each time from a new folder.
func pipInstall(b *bench) error {
	python, _ := testtool.Find("python")
	compiler, err := exec.LookPath("c++")
	if err != nil {
		return err
	}
	source, err := os.ReadFile(filepath.Join(testtool.Root(), "examples", "torch", "blend.cpp"))
	if err != nil {
		return err
	}
	packages, err := packagesOf(python)
	if err = errors.Join(err, b.linkTools("path", filepath.Dir(compiler), []string{b.ninja}), b.linkCcache(), b.remove("copies", "ccache")); err != nil {
		return err
	}
	copies := 0
	install := func(want string, isolated bool, launcher ...string) variant {
		return func() (sample, error) {
			copies++
			folder := fmt.Sprintf("copies/%d/", copies)
			err := errors.Join(b.write(folder+"setup.py", setupScript), b.write(folder+"pyproject.toml", buildSystem),
				b.write(folder+"first.cpp", string(source)), b.write(folder+"second.cpp", string(source)), b.remove("installed"))
			if err != nil {
				return sample{}, err
			}
			args := append([]string{"PATH=" + b.path("path"), "TORCH_PACKAGES=" + packages}, launcher...)
			args = append(args, python, "-m", "pip", "install", "--disable-pip-version-check", "--target=installed", "./"+folder)
			if !isolated {
				args = append(args, "--no-build-isolation")
			}
			return b.run(want, args...)
		}
	}
	const allRan, allHits = "saggar: 4 ran, 0 cached", "saggar: 0 ran, 4 cached"
	run := b.saggarRun()
	cold := func() (sample, error) {
		if err := b.remove("home"); err != nil {
			return sample{}, err
		}
		return install(allRan, false, run...)()
	}
	plain, err := medians(3, install("Successfully installed", false), cold, install(allHits, false, run...))
	if err != nil {
		return err
	}
	speedupRow("pip install of two torch extensions, cold", plain[1], "stock", plain[0])
	speedupRow("pip install again from another folder, all hits", plain[2], "stock", plain[0])
	// The copies are side by side, so ccache's relative paths are the same for each.
	withCcache := install("Successfully installed", false, append(b.tunedCcache(), "PATH="+b.path("path-ccache"))...)
	warm, err := medians(1, withCcache, withCcache)
	if err != nil {
		return err
	}
	speedupRow("pip install again from another folder, all hits", plain[2], "stock with ccache", warm[1])
	isolated, err := medians(1, install(allRan, true, run...), install(allHits, true, run...))
	if err == nil {
		speedupRow("the same under build isolation, all hits", isolated[1], "its own first install", isolated[0])
	}
	return err
}
