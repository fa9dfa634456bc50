package bazel

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestPatterns(t *testing.T) {
	f := newFixture(t, `
filegroup(name = "top")
filegroup(name = "by_hand", tags = ["manual"])
filegroup(name = "elsewhere", target_compatible_with = ["@platforms//os:windows"])
filegroup(name = "needs_elsewhere", srcs = [":elsewhere"])
-- a/BUILD, a/b/BUILD.bazel, ignored/BUILD, nested/BUILD, saggar-out/BUILD --
filegroup(name = "a")
filegroup(name = "x")
-- a/b/BUILD, broken/BUILD --
not Starlark
-- .bazelignore --
ignored/
-- nested/WORKSPACE, a/dir/file.txt --
`)
	f.same(f.labels("//...", "-//broken/...", "-//a/b:x"), "//:top", "//a:a", "//a:x", "//a/b:a")
	f.same(f.labels("//:by_hand", "a", "a/x", "a/dir/file.txt", "//a:all"), "//:by_hand", "//a:a", "//a:x", "//a:dir/file.txt")
	f.fails("//...", "broken/BUILD:1:")
	f.fails("//:needs_elsewhere", "not compatible", "@platforms//os:windows")
	f.fails("//:tpo", "no such target //:tpo")
	f.fails("//:topp", "did you mean //:top?")
	f.fails("saggar-out/bin/a/x", "is an output; name its target")
	f.fails("//none:x", "no such package //none")
	f.Dir = "a"
	f.same(f.labels(), "//a:a", "//a:x", "//a/b:a", "//a/b:x")
	f.same(f.labels(":x", "b:x"), "//a:x", "//a/b:x")

	f.ForQuery = true
	f.same(f.leftOut("//..."), "//broken:all", "//:elsewhere //:needs_elsewhere")
}

func TestGlob(t *testing.T) {
	f := newFixture(t, `
filegroup(name = "flat", srcs = glob(["*.cc"]))
filegroup(name = "deep", srcs = glob(["**/*.cc", "src/**"], exclude = ["**/*_test.cc"]))
filegroup(name = "brackets", srcs = glob(["[a].?"]))
filegroup(name = "folders", srcs = glob(["s*"], exclude_directories = 0))
filegroup(name = "crossing", srcs = ["sub/c.cc"])
-- a.cc, .hidden.cc, [a].h, src/b.cc, src/b_test.cc, src/.config, src/x/y/z.cc, sub/BUILD, sub/c.cc, saggar-out/bin/old.cc --
-- empty/BUILD --
glob(["*.cc"], allow_empty = False)
-- up/BUILD --
glob(["../*.cc"])
`)
	// A link back to the root must not make the walk endless. Windows may refuse it.
	_ = os.Symlink("..", filepath.Join(f.Root, "src", "loop"))
	f.same(f.outputs(":flat"), "a.cc")
	f.same(f.outputs(":deep"), "a.cc", "src/.config", "src/b.cc", "src/x/y/z.cc")
	f.same(f.outputs(":brackets"), "[a].h")
	f.same(f.outputs(":folders"), "src")
	f.fails(":crossing", "its label is //sub:c.cc")
	f.fails("//empty:all", "empty/BUILD:1:5: glob: nothing matches")
	f.fails("//up:all", `invalid pattern "../*.cc"`)
}

func TestMacros(t *testing.T) {
	f := newFixture(t, `
-- tools/BUILD --
exports_files(["shared.txt"])
-- tools/shared.txt, pkg/own.txt --
-- tools/names.bzl --
NAMES = struct(suffix = "_" * 2 + "files")
-- tools/defs.bzl --
load(":names.bzl", "NAMES")
def _inner(name, srcs):
    native.filegroup(name = name, srcs = srcs)
def bundle(name, srcs):
    if not native.existing_rule(name + NAMES.suffix):
        _inner(name + NAMES.suffix, srcs + [Label(":shared.txt")])
    print(native.package_name())
-- pkg/BUILD --
load("//tools:defs.bzl", group = "bundle")
srcs = ["own.txt"]
group("a", srcs)
group("a", [])
filegroup(name = "plain", srcs = srcs)
srcs.append("missing.txt")
group("b", srcs)
`)
	f.same(f.outputs("//pkg:a__files"), "pkg/own.txt", "tools/shared.txt")
	f.same(strings.SplitN(f.printed.String(), "\n", 2)[:1], "tools/defs.bzl:7:10: pkg")
	f.same(f.outputs("//pkg:plain"), "pkg/own.txt")
	f.fails("//pkg:b__files", `tools/defs.bzl:3:21: filegroup //pkg:b__files: srcs: no such target //pkg:missing.txt: pkg/BUILD declares none, and there is no such file
  in _inner, called from tools/defs.bzl:6:15
  in bundle, called from pkg/BUILD:7:6`)
}

func TestFaultsHaveAPlace(t *testing.T) {
	for _, c := range []struct{ archive, want string }{
		{"filegroup(name = 'x'", "BUILD:2:1: syntax error"},
		{"\ncc_librar(name = 'x')", "BUILD:2:1: undefined: cc_librar (did you mean cc_library?)"},
		{"cc_library(name = 'x', dep = [])", `BUILD:1:11: cc_library //:x: there is no attribute "dep"; did you mean "deps"?`},
		{"cc_library(name = 'x', srcs = 'a.cc')", "srcs: got a string, want a list of strings"},
		{"cc_library(name = 'x', srcs = [['a.cc']])", "srcs: element 1: got list, want a string"},
		{"filegroup(name = 'x')\nalias(name = 'x')", `BUILD:2:6: alias: the name "x" is taken by the filegroup at BUILD:1:10`},
		{"filegroup('x')", "only named arguments"},
		{"genrule(name = 'x', outs = ['../o'], cmd = '')", `invalid name "../o"`},
		{"genrule(name = 'x', outs = ['o'], cmd = 'echo $HOME')", "cmd: $(H) is not defined; write $$"},
		{"genrule(name = 'x', outs = ['o', 'p'], cmd = 'touch $@')", "$@ needs one file in outs, not 2"},
		{"genrule(name = 'x', outs = ['o'], cmd = '$(location :y)')", "not in srcs, tools"},
		{"cc_library(name = 'x', linkopts = ['\"open'])", "quotation that does not end"},
		{"cc_library(name = 'x', deps = [':y'])\nfilegroup(name = 'y')", "//:y is a filegroup, not a C++ library"},
		{"alias(name = 'x', actual = 'y')\nalias(name = 'y', actual = 'x')", "dependency cycle: //:x -> //:y -> //:x\n  needed by //:x at BUILD:1:6"},
		{"load(':none.bzl', 'a')", "BUILD:1:1: cannot load :none.bzl: none.bzl: "},
		{"load(':a.bzl', 'a')\n-- a.bzl --\nload(':a.bzl', b = 'a')", "a.bzl:1:1: cannot load :a.bzl: it loads itself"},
		{"load(':a.bzl', 'f')\nf()\n-- a.bzl --\ndef f():\n  fail('no')", "a.bzl:2:7: fail: no\n  in f, called from BUILD:2:2"},
		{"load(':a.bzl', 'a')\n-- a.bzl --\na = 1 // 0", "a.bzl:1:7: floored division by zero\n  loaded from BUILD:1:1"},
		{"load(':a.bzl', 'a')\n-- a.bzl --\na = native.glob([])", "only from a BUILD file"},
	} {
		newFixture(t, c.archive).fails("//:x", c.want)
	}
}

func TestUnsupportedFailsOnlyWhatNeedsIt(t *testing.T) {
	f := newFixture(t, `
load(":rules.bzl", "custom")
load("@remote//:defs.bzl", "FLAGS", "remote_rule")
custom(name = "custom", out = "made.h")
remote_rule(name = "remote_rule")
py_library(name = "python")
cc_library(name = "fine")
cc_library(name = "user", hdrs = ["made.h"])
cc_library(name = "flags", linkopts = ["-a"] + FLAGS)
cc_library(name = "formatted", linkopts = ["-a%s" % FLAGS.field])
cc_library(name = "download", deps = ["@remote//:lib"])
cc_library(name = "undeclared", deps = ["@nowhere//:lib"])
-- rules.bzl --
Info = provider(fields = ["x"])
def _impl(ctx):
    return [DefaultInfo(files = depset([])), Info(x = 1)]
_aspect = aspect(implementation = _impl)
custom = rule(implementation = _impl, attrs = {"out": attr.output(), "deps": attr.label_list(aspects = [_aspect])})
-- WORKSPACE --
load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
http_archive(name = "remote", urls = ["https://example.invalid/a.zip"])
load("@remote//:deps.bzl", "more")
more()
register_toolchains("@remote//:all")
-- branch/BUILD --
load("@remote//:defs.bzl", "ON")
filegroup(name = "branch", srcs = ["a"] if ON else [])
`)
	f.load(":fine")
	f.fails(":user", "BUILD:4:7: target //:custom: not supported: an attribute with aspects", "needed by //:user")
	f.fails(":remote_rule", "not supported: remote_rule (from @remote//:defs.bzl")
	f.fails(":python", "not supported: the py_library rule")
	f.fails(":flags", "linkopts: not supported: FLAGS")
	f.fails(":formatted", "linkopts: element 1: not supported: FLAGS")
	f.fails(":download", "@remote comes from http_archive, and downloads")
	f.fails(":undeclared", "@nowhere is not declared")
	f.fails("//branch", "branch/BUILD:2:", "a condition depends on what is not supported: ON")
	f.same(f.labels("//..."), "//:fine")
	f.same(f.leftOut("//..."), "//branch:all", "//:custom //:user", "//:remote_rule", "//:python", "//:flags //:formatted", "//:download", "//:undeclared")
}

func TestRepositories(t *testing.T) {
	f := newFixture(t, `
filegroup(name = "all_of_them", srcs = ["@a//:f", "@old_b//:f", "@c//:f", "@me//:main.txt", "@d//:f"])
exports_files(["main.txt"])
-- main.txt, third/a/a.txt, third/b/a.txt, third/c/c.txt, third/d/a.txt --
-- WORKSPACE --
workspace(name = "me")
load("//:deps.bzl", "deps")
deps()
new_local_repository(name = "c", path = "third/c", build_file = "//:c.BUILD")
-- deps.bzl --
load("@bazel_tools//tools/build_defs/repo:utils.bzl", "maybe")
def deps():
    maybe(native.local_repository, name = "a", path = "third/a")
-- c.BUILD --
filegroup(name = "f", srcs = glob(["*.txt"]), visibility = ["//visibility:public"])
-- MODULE.bazel --
bazel_dep(name = "b", version = "1", repo_name = "old_b")
bazel_dep(name = "d", version = "1")
local_path_override(module_name = "b", path = "third/b")
-- third/a/BUILD, third/b/BUILD, third/d/BUILD --
filegroup(name = "f", srcs = ["//:a.txt"], visibility = ["//visibility:public"])
`)
	f.fails(":all_of_them", "@d comes from bazel_dep", "--override-repository d=DIR")
	f.Overrides = map[string]string{"d": "third/d"}
	f.same(f.outputs(":all_of_them"), "third/a/a.txt", "third/b/a.txt", "third/c/c.txt", "main.txt", "third/d/a.txt")
}

func TestRunawayEvaluationStops(t *testing.T) {
	for text, want := range map[string]string{
		"[0 for a in range(100000) for b in range(100000) if False]":  "limit of 20000000 steps",
		"def f():\n  s = 'x'\n  for _ in range(99):\n    s += s\nf()": "limit of 512M",
		"def f():\n  n = 3\n  for _ in range(99):\n    n *= n\nf()":   "limit of 65536 bits",
		"def f():\n  f()\nf()":             "called recursively",
		"list(range(1 << 40))":             "limit of 10000000",
		"[0] * 999999999":                  "limit of 10000000",
		"999999999 * 'x'":                  "limit of 10000000",
		"x = " + strings.Repeat("[", 5000): "nest",
		"#" + strings.Repeat(" ", 16<<20):  "limit of 16M",
		"def f():\n  s = select({'a': []})\n  for _ in range(99):\n    s += s\nf()": "limit of",
	} {
		newFixture(t, text).fails("//:all", "BUILD", want)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const text = "# café\ngenrule(name = 'x', outs = ['é.txt'], cmd = '''a \\\nb\nc''')\n"
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	f := newFixture(t, text)
	want := f.command(":x")
	for _, saved := range []string{"\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.Replace(text, "é", "\xE9", 1), string(wide)} {
		f.write("BUILD", saved)
		f.same([]string{f.command(":x")}, want)
	}

	// Bazel passes on what is not UTF-8 byte for byte.
	f.write("BUILD", "cc_library(name = 'x', srcs = ['x.c'], copts = ['caf\xE9', r'é\xFF'])")
	f.write("x.c", "")
	f.configure("build --copt=\xE8")
	f.load(":x")
	f.same(f.requests["_objs/x/x.c.o"].Flags, "\xE8", "caf\xE9", "é\xFF")
}
