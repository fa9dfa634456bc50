package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

// debianRepositories let Debian's Bazel build without the network. They come
// with bazel-bootstrap-source.
const debianRepositories = "/usr/src/bazel-bootstrap/mock_repos/"

const componentMacro = `def component(deps):
    native.cc_library(
        name = "lib",
        srcs = native.glob(["*.cc"], exclude = ["main.cc"]),
        hdrs = native.glob(["*.h"]),
        deps = deps,
        visibility = ["//visibility:public"],
    )
    native.cc_binary(name = "main", srcs = ["main.cc"], deps = [":lib"])
`

// againstBazel times both tools with no server running, as a first command finds
// them. Without Debian's Bazel it times Saggar alone.
func (b *bench) againstBazel(work string, ours variant, want string, args ...string) error {
	variants := []variant{ours}
	bazel, found := testtool.Find("bazel")
	if _, mocked := testtool.Find(debianRepositories); found && mocked {
		command := []string{bazel, "--batch", "--output_user_root=" + b.path(".bazel"), "build"}
		for _, name := range []string{"rules_cc", "rules_java", "bazel_skylib"} {
			command = append(command, "--override_repository="+name+"="+debianRepositories+name)
		}
		theirs := b.after(nil, want, slices.Concat(command, args)...)
		// The first run unpacks Bazel, and builds.
		if _, err := theirs(); err != nil {
			return err
		}
		variants = append(variants, theirs)
	}
	results, err := medians(3, variants...)
	if err == nil && len(results) == 1 {
		fmt.Printf("| %s | %s | | |\n", work, rounded(results[0].time))
	} else if err == nil {
		speedupRow(work, results[0], "Bazel", results[1])
	}
	return err
}

func (b *bench) saggarByName() string { return filepath.Join(filepath.Dir(b.saggar), "saggar") }

func manyPackages(b *bench) error {
	err := errors.Join(b.write("WORKSPACE", ""), b.write("BUILD", ""), b.write("defs.bzl", componentMacro))
	for i := range 1000 {
		var deps string
		if i > 2 {
			deps = fmt.Sprintf(`"//src/p%d:lib", "//src/p%d:lib"`, i/2, i/4)
		}
		dir := fmt.Sprintf("src/p%d/", i)
		err = errors.Join(err, b.write(dir+"BUILD", "load('//:defs.bzl', 'component')\ncomponent(["+deps+"])\n"))
		for _, name := range []string{"a.cc", "b.cc", "c.cc", "lib.h", "main.cc"} {
			err = errors.Join(err, b.write(dir+name, ""))
		}
	}
	if err != nil {
		return err
	}
	ours := b.after(nil, "//src/p999:main", b.saggarByName(), "tool", "targets", "//src/...")
	return b.againstBazel("1,000 packages, load and analyse", ours, "2000 targets", "--nobuild", "//src/...")
}

func exampleWorkspace(b *bench) error {
	if _, err := os.Stat(b.path("WORKSPACE")); err != nil {
		if err := os.CopyFS(b.dir, os.DirFS(filepath.Join(testtool.Root(), "examples", "workspace"))); err != nil {
			return err
		}
	}
	if _, err := b.run("", b.saggarByName(), "build", "//:all"); err != nil {
		return err
	}
	ours := b.after(nil, "0 ran, 0 cached", b.saggarByName(), "build", "//:all")
	return b.againstBazel("BUILD files, first build with nothing to do", ours, "completed successfully", "//:all")
}
