package bazel

import (
	"strings"
	"testing"

	"github.com/saggar-build/saggar/internal/base/shell"
)

// defined is a workspace whose //p:x is of a rule with this implementation.
func defined(t *testing.T, body string) *fixture {
	return newFixture(t, `
-- p/BUILD --
load("//tools:defs.bzl", "made")
made(name = "x", srcs = ["b.in", "a.in"], out = "x.h", count = select({"//conditions:default": 2}), on = 1)
cc_library(name = "fine")
-- p/a.in, p/b.in, tools/tool.sh --
-- tools/BUILD --
load("@bazel_skylib//rules:common_settings.bzl", "bool_flag")
load(":defs.bzl", "word")
sh_binary(name = "tool", srcs = ["tool.sh"])
bool_flag(name = "flag", build_setting_default = True)
word(name = "word")
-- tools/defs.bzl --
load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
Word = provider(fields = ["text"])
word = rule(lambda ctx: [Word(text = ctx.label.name)])
def _made(ctx):
    out, args = ctx.outputs.out, ctx.actions.args()
    `+body+`
    ctx.actions.run(outputs = [out], inputs = ctx.files.srcs, executable = ctx.executable._tool, arguments = [args])
made = rule(implementation = _made, attrs = {
    "srcs": attr.label_list(allow_files = True), "out": attr.output(mandatory = True),
    "count": attr.int(), "on": attr.bool(), "text": attr.string(default = "preset"), "none": attr.label(),
    "_tool": attr.label(default = ":tool", executable = True, cfg = "exec"),
    "_flag": attr.label(default = Label(":flag")), "_word": attr.label(default = ":word"),
})
`)
}

func TestDefinedRuleArguments(t *testing.T) {
	for body, want := range map[string]string{
		`args.add("-o", out).add(ctx.attr.count, format = "%%%s")`:                                  "-o saggar-out/bin/p/x.h %2",
		`args.add_all("-i", sorted(ctx.files.srcs), before_each = "+", terminate_with = ";")`:       "-i + p/a.in + p/b.in ;",
		`args.add_all("-i", []).add_all("-k", [], omit_if_empty = False)`:                           "-k",
		`args.add_joined("-j", ctx.files.srcs, join_with = ",", map_each = lambda f: f.basename)`:   "-j b.in,a.in",
		`args.add_all([1, 2, 1], map_each = lambda n: None if n > 1 else ["a"], uniquify = True)`:   "a",
		`args.add_all(depset(["c", "a"], transitive = [depset(["a", "b"])]), format_each = "<%s>")`: "<a> <b> <c>",
		`args.add_all(depset(["c"], order = "preorder", transitive = [depset(["a"])]))`:             "c a",
		`args.add_all([out.short_path, out.dirname, out.extension, out.root.path])`:                 "p/x.h saggar-out/bin/p h saggar-out/bin",
		`args.add(str([ctx.attr.on, ctx.attr.text, ctx.attr.none, ctx.var["COMPILATION_MODE"]]))`:   `[True, "preset", None, "fastbuild"]`,
		`args.add(str([ctx.attr._flag[BuildSettingInfo].value, Word in ctx.attr._flag]))`:           "[True, False]",
		`args.add(ctx.attr._word[Word].text).add_all(ctx.attr.srcs[0][DefaultInfo].files)`:          "word p/b.in",
	} {
		f := defined(t, body)
		chain, err := shell.Parse(f.script("//p:x")[0], f.Root, nil)
		if err != nil {
			t.Fatal(err)
		}
		f.same([]string{strings.Join(chain.Calls[0].Args, " ")}, "tools/tool.sh "+want)
	}
}

// Whatever would make a rule's result differ from Bazel's leaves the target out.
func TestDefinedRuleLimits(t *testing.T) {
	for body, want := range map[string]string{
		`args.add(str(hasattr(ctx, "fragments")))`:   "ctx.fragments",
		`args.add(str(CcInfo in ctx.attr._word))`:    "CcInfo",
		`cc_common.compile(name = "x")`:              "cc_common",
		`ctx.actions.declare_directory("d")`:         "ctx.actions.declare_directory",
		`args.use_param_file("@%s")`:                 "Args.use_param_file",
		`args.add("%s" % platform_common.x)`:         "platform_common",
		`args.add(True)`:                             "a bool among",
		`depset([], order = "topological")`:          "topological",
		`ctx.actions.write(out, "", newer = True)`:   "newer",
		`ctx.actions.write(out, "%s" % java_common)`: "java_common",
	} {
		f := defined(t, body)
		f.fails("//p:x", "tools/defs.bzl:6:", "not supported", want, "needed by //p:x at p/BUILD:2:")
		f.same(f.leftOut("//p/..."), "//p:x")
	}
	for body, want := range map[string]string{
		`fail("no")`:                                                 "fail: no",
		`ctx.actions.declare_file("y")`:                              "made //p:x: no action makes y",
		`ctx.actions.declare_file("../y")`:                           `invalid name "../y"`,
		`ctx.actions.write(out, "")`:                                 "another action makes it",
		`ctx.actions.write(ctx.files.srcs[0], "")`:                   "p/b.in is not an output of this rule",
		`[0 for a in range(9999999) for b in "ab".elems() if False]`: "limit of",
	} {
		defined(t, body).fails("//p/...", want)
	}
}
