package bazel

import (
	"testing"

	"github.com/saggar-build/saggar/driver"
)

func TestFlagsOfRCFilesInBazelsOrder(t *testing.T) {
	f := newFixture(t, `
cc_library(name = "lib", linkopts = ["lib"])
cc_binary(name = "app", srcs = ["a.cc", "b.c", "c.S"], copts = ["own"], linkopts = ["app"], deps = [":lib"])
genrule(name = "gen", outs = ["out"], tools = [":app"], cmd = "$(location :app)")
-- a.cc, b.c, c.S --
`)
	f.Env = []string{"BAZEL_CXXOPTS=x%:y:z"}
	f.configure(`build --cxxopt=cxx --conlyopt=c --copt="one word" --linkopt=rc --host_copt=host -c dbg
build --per_file_copt=\\.c,-a\\.cc@p,q\\,r --per_file_copt=//:a.cc@label --action_env=A=1`)
	f.load(":app", ":gen")
	f.same(f.requests["_objs/app/a.cc.o"].Flags, "x:y", "z", "one word", "cxx", "own", "label")
	f.same(f.requests["_objs/app/b.c.o"].Flags, "one word", "c", "own", "p", "q,r")
	f.same(f.requests["_objs/app/c.S.o"].Flags, "one word", "own")
	f.same(f.requests["app"].Flags, "app", "lib", "rc")
	tool := f.requests["saggar-out/exec/bin/_objs/app/b.c.o"]
	f.same(tool.Flags, "host", "own")
	f.same([]string{string(f.requests["app"].Mode), string(tool.Mode)}, "dbg", "opt")
	f.same(f.script(":gen"), "export A=1; saggar-out/exec/bin/app")
	f.same([]string{f.command(":app")}, "A=1 tool saggar-out/bin/app")
}

func TestSelectSeesRCFiles(t *testing.T) {
	f := newFixture(t, `
load("@bazel_skylib//rules:common_settings.bzl", "bool_flag", "string_flag")
bool_flag(name = "on", build_setting_default = True)
string_flag(name = "word", build_setting_default = "")
SETTINGS = {
    "copt": dict(values = {"copt": "x"}),
    "feature": dict(values = {"features": "layering_check"}),
    "stamped": dict(values = {"stamp": "1"}),
    "plain": dict(values = {"stamp": "0", "dynamic_mode": "default"}),
    "android": dict(values = {"crosstool_top": "//external:android/crosstool", "unheard_of": "1"}),
    "off": dict(flag_values = {":on": "False"}),
    "named": dict(flag_values = {":word": "w"}),
}
[config_setting(name = name, **args) for name, args in SETTINGS.items()]
def chosen():
    all = []
    for name in SETTINGS:
        all += select({name: [name], "//conditions:default": []})
    return all
cc_binary(name = "app", linkopts = chosen())
config_setting(name = "unknown", values = {"unheard_of": "1"})
`)
	f.load(":app")
	f.same(f.requests["app"].Flags, "plain")
	f.fails(":unknown", "BUILD:", `the option "unheard_of" is not supported`)
	f.configure("build --copt=x --copt=y --features=layering_check --stamp --no//:on --flag_alias=word=@//:word --word=w")
	f.load(":app")
	f.same(f.requests["app"].Flags, "copt", "feature", "stamped", "off", "named")
}

func TestFeatures(t *testing.T) {
	f := newFixture(t, `
package(features = ["fully_static_link", "parse_headers"])
cc_binary(name = "static")
cc_binary(name = "usual", srcs = ["a.c"], copts = ["a b"], features = ["-fully_static_link", "no_copts_tokenization", "-asan"])
cc_binary(name = "lto", features = ["thin_lto"])
cc_binary(name = "bare", features = ["-default_compile_flags"])
-- a.c, other/a.c --
-- other/BUILD --
cc_library(name = "other", srcs = ["a.c"])
`)
	f.load(":static", ":usual")
	f.same(f.requests["_objs/usual/a.c.o"].Flags, "a b")
	if !f.requests["static"].Static || f.requests["usual"].Static {
		t.Error("the rule does not override its package")
	}
	f.fails(":lto", `"thin_lto", at BUILD:5:10, is not supported`)
	f.fails(":bare", `"-default_compile_flags", at BUILD:6:10`)
	f.configure("build --features=-fully_static_link\nbuild --features=asan")
	f.load(":usual")
	f.fails(":static", `"asan", at .bazelrc:2`)
	f.configure("build --features=-fully_static_link")
	if f.load(":static"); f.requests["static"].Static {
		t.Error("a package turns on what the rc file turns off")
	}
	f.write("REPO.bazel", `repo(features = ["ubsan"])`)
	f.fails("//other", `"ubsan", at REPO.bazel:1:5`)
}

func TestAnotherCompilerIsRefused(t *testing.T) {
	f := newFixture(t, `
cc_binary(name = "app")
[toolchain(name = os, toolchain_type = "@bazel_tools//tools/cpp:toolchain_type", target_compatible_with = ["@platforms//os:" + os]) for os in ["linux", "qnx"]]
`)
	f.write("WORKSPACE", `register_toolchains("//:qnx", "@python_3//:all")`)
	f.load(":app")
	for _, pattern := range []string{"//:all", "@llvm_toolchain//:all"} {
		f.write("WORKSPACE", `register_toolchains("`+pattern+`")`)
		f.fails(":app", "WORKSPACE:1:20: register_toolchains: "+pattern+" has a C++ toolchain")
	}
	f.configure("build --repo_env=CC=clang --cpu=k8")
	f.load(":app")
	f.configure("build --cpu=aarch64")
	f.fails(":app", ".bazelrc:1: --cpu is aarch64, but the compiler makes code for k8")
	f.tool = driver.Tool{Family: "gcc", Target: "aarch64-linux-gnu"}
	f.load(":app")
}

func TestRCFilesChooseTargetsAndRepositories(t *testing.T) {
	f := newFixture(t, `
filegroup(name = "a", tags = ["x"], srcs = ["@dep//:f"])
filegroup(name = "b", tags = ["x", "y"])
filegroup(name = "c", srcs = glob(["**/f"], exclude = ["first/f"]))
-- WORKSPACE --
load("@bazel_tools//tools/build_defs/repo:utils.bzl", "maybe")
[maybe(local_repository, name = "dep", path = path) for path in ["first", "second"]]
-- first/BUILD, second/BUILD --
exports_files(["f"])
-- first/f, second/f, kept/f, ignored/f --
-- .bazelignore --
ignored
`)
	f.same(f.outputs(":a"), "first/f")
	f.same(f.outputs(":c"), "kept/f")
	f.configure("build --build_tag_filters=x,-y --override_repository=dep=%workspace%/second")
	f.same(f.labels(":all"), "//:a")
	f.same(f.outputs(":a"), f.Root+"/second/f")
}

func TestDeletedPackages(t *testing.T) {
	f := newFixture(t, `filegroup(name = "x", srcs = glob(["a/**"]))
-- a/BUILD, b/BUILD --
not Starlark
`)
	f.configure("build --deleted_packages=a,//b")
	f.same(f.labels("//..."), "//:x")
	f.same(f.outputs(":x"), "a/BUILD")
	f.fails("//b:all", "--deleted_packages names it")
}
