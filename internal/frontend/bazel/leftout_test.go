package bazel

import "testing"

func TestWildcardLeavesOutWhatSaggarLacks(t *testing.T) {
	const fine = "\ncc_library(name = 'fine')\n-- a.cc, a.m --\n"
	for _, c := range []struct{ build, names string }{
		{"sh_test(name = 'x')\ncc_library(name = 'y', data = [':x'])\nalias(name = 'z', actual = ':y')", "//:x //:y //:z"},
		{"load('@far//:a.bzl', 'gen')\ngen(name = 'x', outs = ['x.h'])\ncc_library(name = 'y', hdrs = ['x.h'])", "//:x //:y"},
		{"load('@far//:a.bzl', 'gen')\ngen(name = 'x')\ncc_library(name = 'y', deps = [':x_cc'])", "//:x //:y"},
		{"cc_library(name = 'x', srcs = ['a.cc'], copts = select({'@far//:on': [], '//conditions:default': []}))", "//:x"},
		{"cc_library(name = 'x', deps = ['@cuda//:nvml'])", "//:x"},
		{"cc_binary(name = 'x', nocopts = '-g')", "//:x"},
		{"cc_library(name = 'x', srcs = ['a.m'])", "//:x"},
		{"cc_library(name = 'x', srcs = ['a.cc'], features = ['thin_lto'])", "//:x"},
		{"genrule(name = 'x', outs = ['o'], cmd = '$(JAVA)', toolchains = ['@far//:jdk'])", "//:x"},
	} {
		f := newFixture(t, c.build+fine)
		f.same(f.labels("//..."), "//:fine")
		f.same(f.leftOut("//..."), c.names)
		f.fails("//:x", "BUILD:")
	}
	f := newFixture(t, "load('@far//:a.bzl', 'm')\nm()\n[m(x) for x in ['a']]\nvalue = m('c')"+fine)
	f.same(f.leftOut("//..."), "what BUILD:2:2 declares what BUILD:3:3 declares")
	for _, use := range []string{"[x for x in LIST]", "LIST[0]", "dict(**LIST)", "glob(LIST)", "', '.join(LIST)", "len(LIST)"} {
		f := newFixture(t, fine+"-- p/BUILD --\nload('@far//:a.bzl', 'LIST')\n"+use)
		f.same(f.leftOut("//..."), "//p:all")
		f.fails("//p:all", "p/BUILD:2:", "LIST (from @far//:a.bzl")
	}
}

func TestWildcardStopsAtFaults(t *testing.T) {
	const beside = "load('@far//:a.bzl', 'script')\nscript(name = 't')\ncc_library(name = 'fine')\n"
	for build, want := range map[string]string{
		"cc_library(name = 'x', srcs = ['t.cc'])":                                    "no such target //:t.cc",
		"cc_library(name = 'x', hdrs = ['t_api.h'])":                                 "no such target //:t_api.h",
		"cc_library(name = 'x', deps = [':tools'])":                                  "no such target //:tools",
		"cc_library(name = 'x', dep = [])":                                           `did you mean "deps"`,
		"cc_library(name = 'x', target_compatible_with = ['@platforms//os:linuxx'])": "did you mean @platforms//os:linux",
	} {
		newFixture(t, beside+build).fails("//...", want, "a wildcard asked for //:x")
	}
	f := newFixture(t, "cc_library(name = 'x', deps = ['@far'])\nplatform(name = 'p')\nfilegroup(name = 'f', srcs = ['BUILD'])")
	f.fails("//...", "--override-repository far=DIR", "there is nothing to build")
}

func TestModuleNameAndVersion(t *testing.T) {
	f := newFixture(t, `print(module_name(), module_version())
filegroup(name = "x", srcs = ["@dep//:y"])
-- dep/BUILD --
load(":a.bzl", "show")
show()
filegroup(name = "y", visibility = ["//visibility:public"])
-- dep/a.bzl --
def show():
    print(native.module_version())
-- dep/MODULE.bazel --
module(name = "dep", version = "3")
`)
	f.Overrides = map[string]string{"dep": "dep"}
	f.load(":x")
	f.write("MODULE.bazel", "module(name = 'm', version = '1.2')")
	f.load(":x")
	f.same([]string{f.printed.String()}, "BUILD:1:6: None None\ndep/a.bzl:2:10: 3\nBUILD:1:6: m 1.2\ndep/a.bzl:2:10: 3\n")
}
