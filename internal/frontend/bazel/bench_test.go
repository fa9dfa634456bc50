package bazel

import (
	"context"
	"fmt"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/plugins/gcc"
)

// gnuTools spells with the real gcc driver, and starts no program.
type gnuTools struct{}

func (gnuTools) Choose(_ context.Context, role driver.Role) (driver.Tool, driver.Driver, error) {
	if role == driver.Archiver {
		return driver.Tool{Path: "/usr/bin/ar", Family: "ar"}, gcc.New(), nil
	}
	return driver.Tool{Path: "/usr/bin/g++", Family: "gcc", Target: "x86_64-linux-gnu"}, gcc.New(), nil
}

// BenchmarkLoad1000Packages goes from files on disk to a graph with every
// command spelled. Each package has a macro, a glob, a select, a library of three
// sources with two dependencies, and a program.
func BenchmarkLoad1000Packages(b *testing.B) {
	f := newFixture(b, `
config_setting(name = "opt", values = {"compilation_mode": "opt"})
-- defs.bzl --
def component(name, deps):
    native.cc_library(
        name = name,
        srcs = native.glob(["*.cc"], exclude = ["main.cc"]),
        hdrs = native.glob(["*.h"]),
        local_defines = select({"//:opt": ["FAST"], "//conditions:default": []}),
        deps = deps,
        visibility = ["//visibility:public"],
    )
    native.cc_binary(name = "main", srcs = ["main.cc"], deps = [name])
`)
	const packages = 1000
	dir := func(i int) string { return fmt.Sprintf("group%d/p%d", i/50, i) }
	for i := range packages {
		var deps string
		if i > 2 {
			deps = fmt.Sprintf(`"//%s:lib", "//%s:lib"`, dir(i/2), dir(i/4))
		}
		f.write(dir(i)+"/BUILD", "load('//:defs.bzl', 'component')\ncomponent('lib', ["+deps+"])\n")
		for _, name := range []string{"a.cc", "b.cc", "c.cc", "lib.h", "main.cc"} {
			f.write(dir(i)+"/"+name, "")
		}
	}
	f.Tools = gnuTools{}
	for b.Loop() {
		g, steps := f.load("//...").Graph, 0
		for id := range graph.StepID(g.NumSteps()) {
			if !g.Traits(id).Phony {
				steps++
			}
		}
		if steps != 7*packages {
			b.Fatalf("the graph has %d steps", steps)
		}
	}
}
