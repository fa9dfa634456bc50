package bazel

import (
	"testing"

	"github.com/saggar-build/saggar/driver"
)

func TestSelect(t *testing.T) {
	f := newFixture(t, `
load("@bazel_skylib//lib:selects.bzl", "selects")
load("@bazel_skylib//rules:common_settings.bzl", "bool_flag")
config_setting(name = "opt", values = {"compilation_mode": "opt"})
config_setting(name = "fast", values = {"define": "fast=1"})
config_setting(name = "opt_fast", values = {"compilation_mode": "opt"}, define_values = {"fast": "1"})
config_setting(name = "k8", values = {"cpu": "k8"})
config_setting(name = "logging", flag_values = {":log": "True"})
bool_flag(name = "log", build_setting_default = False)
selects.config_setting_group(name = "apple_or_arm", match_any = ["@platforms//os:macos", "@platforms//cpu:arm64"])
cc_binary(name = "app", linkopts = ["first"] + select({
    ":opt": ["opt"],
    ":fast": ["fast"],
    ":opt_fast": ["both"],
    "//conditions:default": [],
}) + selects.with_or({
    ("@rules_cc//cc/compiler:msvc-cl", "@bazel_tools//src/conditions:windows"): ["windows"],
    ":apple_or_arm": ["arm"],
    ":k8": ["k8"],
}) + select({":logging": ["log"], "//conditions:default": None}))
filegroup(name = "ambiguous", srcs = select({":k8": ["a"], "@platforms//os:linux": ["b"]}))
filegroup(name = "unmatched", srcs = select({":opt": []}, no_match_error = "use -c opt"))
filegroup(name = "not_a_condition", srcs = select({":log": []}))
`)
	flags := func(output string, want ...string) {
		t.Helper()
		f.load(":app")
		f.same(f.requests[output].Flags, want...)
	}
	flags("app", "first", "k8")
	f.fails(":ambiguous", "both :k8 and @platforms//os:linux hold")
	f.fails(":unmatched", "no condition of select holds (:opt): use -c opt")
	f.fails(":not_a_condition", "//:log is a bool_flag, not a config_setting")
	f.Mode = driver.Optimized
	flags("app", "first", "opt", "k8")
	f.Defines = map[string]string{"fast": "1", "//:log": "1"}
	flags("app", "first", "both", "k8", "log")
	f.Mode, f.Defines = driver.Debug, map[string]string{"fast": "0"}
	f.tool = driver.Tool{Family: "clang", Target: "aarch64-unknown-linux-gnu"}
	flags("app", "first", "arm")
	f.tool = driver.Tool{Family: "cl", Target: "x86_64-pc-windows-msvc"}
	flags("app.exe", "first", "windows")
}

func TestVisibility(t *testing.T) {
	f := newFixture(t, `
package_group(name = "friends", packages = ["//a/...", "-//a/b"], includes = [":more"])
package_group(name = "more", packages = ["//c"], includes = [":friends"])
filegroup(name = "private")
filegroup(name = "public", visibility = ["//visibility:public"])
filegroup(name = "pkg", visibility = ["//a:__pkg__"])
filegroup(name = "tree", visibility = ["@absent//x:group", "//a:__subpackages__"])
filegroup(name = "group", visibility = [":friends"])
alias(name = "alias", actual = ":private", visibility = ["//c:__pkg__"])
genrule(name = "gen", outs = ["gen.txt"], cmd = "true", visibility = ["//c:__pkg__"])
exports_files(["exported.txt"])
-- exported.txt, hidden.txt --
-- a/BUILD, a/b/BUILD, ab/BUILD, c/BUILD --
[filegroup(name = n, srcs = ["//:" + n]) for n in "private public pkg tree group alias gen.txt exported.txt hidden.txt".split()]
filegroup(name = "default", srcs = ["//open"])
-- open/BUILD --
package(default_visibility = ["//ab:__pkg__"])
filegroup(name = "open")
`)
	f.ForQuery = true
	f.same(f.labels("//a:all"), "//a:public", "//a:pkg", "//a:tree", "//a:group", "//a:exported.txt")
	f.same(f.labels("//a/b:all"), "//a/b:public", "//a/b:tree", "//a/b:exported.txt")
	f.same(f.labels("//ab:all"), "//ab:public", "//ab:exported.txt", "//ab:default")
	f.same(f.labels("//c:all"), "//c:public", "//c:group", "//c:alias", "//c:gen.txt", "//c:exported.txt")
	f.fails("//c:pkg", `//:pkg is not visible from //c; add "//c:__pkg__" to its visibility at BUILD:6:10`)
	f.fails("//c:hidden.txt", "name it in exports_files in BUILD")
}
