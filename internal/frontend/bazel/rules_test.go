package bazel

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestWhatACompileInherits(t *testing.T) {
	f := newFixture(t, `
-- p/a.cc, p/b.c, p/top.cc, p/sub/top.cc --
-- p/BUILD --
cc_library(name = "hidden", defines = ["HIDDEN"], includes = ["hidden"])
cc_library(
    name = "a", srcs = ["a.cc", "b.c"], implementation_deps = [":hidden"],
    defines = ["A", 'TEXT=\\"x\\"'], local_defines = ["LOCAL"], includes = ["inc", "."],
    copts = ["-one -two", "'three words here'", "$(COMPILATION_MODE)$$"], cxxopts = ["cxx"], conlyopts = ["c"],
)
cc_binary(name = "top", srcs = ["top.cc", "sub/top.cc"], deps = [":a"], defines = ["TOP"], includes = ["mine"])
`)
	f.load("//p:top")
	a, top := f.requests["p/_objs/a/a.cc.o"], f.requests["p/_objs/top/sub/top.cc.o"]
	f.same(a.Defines, "HIDDEN", "A", `TEXT="x"`, "LOCAL")
	f.same(a.Flags, "-one", "-two", "three words here", "fastbuild$", "cxx")
	f.same(f.requests["p/_objs/a/b.c.o"].Flags, "-one", "-two", "three words here", "fastbuild$", "c")
	f.same(top.Defines, "A", `TEXT="x"`, "TOP")
	f.same(top.Flags)
	f.same(top.QuoteDirs, ".")
	f.same(top.SystemDirs, "p/mine", "p/inc", "p")
	f.same(f.requests["p/top"].Inputs, "saggar-out/bin/p/_objs/top/top.cc.o", "saggar-out/bin/p/_objs/top/sub/top.cc.o")
}

func TestRenamedHeadersAreExactlyThoseOfHdrs(t *testing.T) {
	const rule = `cc_library(name = "x", hdrs = %s, strip_include_prefix = "inc", include_prefix = "x")`
	f := newFixture(t, fmt.Sprintf(rule, `["inc/a.h", "inc/b.h"]`)+"\n-- inc/a.h, inc/b.h, c.h --\n")
	links := func() []string {
		f.load(":x")
		var texts []string
		names, _ := filepath.Glob(filepath.Join(f.Root, "saggar-out/bin/_virtual_includes/x/x/*"))
		for _, name := range names {
			text, _ := os.Readlink(name)
			texts = append(texts, filepath.Base(name)+" "+text)
		}
		return texts
	}
	f.same(links(), "a.h ../../../../../inc/a.h", "b.h ../../../../../inc/b.h")
	f.write("BUILD", fmt.Sprintf(rule, `["inc/b.h"]`))
	f.same(links(), "b.h ../../../../../inc/b.h")
	f.write("BUILD", fmt.Sprintf(rule, `["c.h"]`))
	f.fails(":x", "strip_include_prefix: //:c.h is not under inc")
}

func TestLinks(t *testing.T) {
	f := newFixture(t, `
cc_library(name = "base", srcs = ["x.cc"], linkopts = ["base"], linkstatic = True)
cc_library(name = "left", srcs = ["x.cc"], deps = [":base"], linkopts = ["left"], alwayslink = True)
cc_library(name = "right", srcs = ["x.cc", "vendor/libv.so.1"], deps = [":base", ":both"])
cc_import(name = "both", static_library = "vendor/libboth.a", shared_library = "vendor/libboth.so")
cc_binary(name = "app", deps = [":base", ":left", ":right", "map.lds"], linkopts = ["map.lds"])
cc_binary(name = "plugin", deps = [":left"], linkshared = True)
cc_test(name = "test", deps = [":left", ":right"])
-- x.cc, map.lds, vendor/libv.so.1, vendor/libboth.a, vendor/libboth.so --
`)
	f.load(":app", ":test")
	f.same(f.libraries("app"), "libleft.a whole", "libright.a", "libv.so.1 shared", "libbase.a", "libboth.a")
	f.same(f.requests["app"].Flags, "map.lds", "left", "base")
	f.same(f.requests["app"].RunPaths, "_imports/_Cright")
	f.same(f.libraries("test"), "lib_Cleft.so shared", "lib_Cright.so shared", "libv.so.1 shared", "libbase.a", "libboth.so shared")
	f.same(f.requests["test"].RunPaths, "_solib", "_imports/_Cright", "_imports/_Cboth")
	f.same(f.outputs(":plugin"), "saggar-out/bin/libplugin.so")
	f.same(f.outputs(":left"), "saggar-out/bin/libleft.a", "saggar-out/bin/libleft.so")
	f.same(f.outputs(":base"), "saggar-out/bin/libbase.a")
}

func TestEveryLibraryIsLinkedOnceBeforeItsDependencies(t *testing.T) {
	f := newFixture(t, "-- x.cc --\n")
	rapid.Check(t, func(t *rapid.T) {
		deps := make([][]int, rapid.IntRange(1, 8).Draw(t, "libraries"))
		var text strings.Builder
		for i := range deps {
			if i > 0 {
				deps[i] = rapid.SliceOfDistinct(rapid.IntRange(0, i-1), rapid.ID).Draw(t, "deps")
			}
			fmt.Fprintf(&text, "cc_library(name = '%d', srcs = ['x.cc'], deps = [str(d) for d in %s])\n", i, strings.ReplaceAll(fmt.Sprint(deps[i]), " ", ","))
		}
		fmt.Fprintf(&text, "cc_binary(name = 'app', deps = [str(d) for d in range(%d)])\n", len(deps))
		f.write("BUILD", text.String())
		f.load(":app")
		order := f.libraries("app")
		place := func(i int) int { return slices.Index(order, fmt.Sprintf("lib%d.a", i)) }
		for i := range deps {
			if len(order) != len(deps) || place(i) < 0 || slices.ContainsFunc(deps[i], func(d int) bool { return place(d) < place(i) }) {
				t.Fatalf("the order is %v for\n%s", order, &text)
			}
		}
	})
}

func TestFormsOfAPrebuiltLibrary(t *testing.T) {
	f := newFixture(t, `
cc_library(name = "v", srcs = ["libs.so", "libl.so", "libl.a", "libl.pic.a", "libq.a", "libq.so.1", "libw.lo"], alwayslink = True)
cc_binary(name = "static", deps = [":v"])
cc_binary(name = "dynamic", deps = [":v"], linkstatic = False)
-- libs.so, libl.so, libl.a, libl.pic.a, libq.a, libq.so.1, libw.lo --
`)
	f.load(":static", ":dynamic")
	f.same(f.libraries("static"), "libl.pic.a", "libq.a", "libw.lo whole", "libs.so shared", "libq.so.1 shared")
	f.same(f.libraries("dynamic"), "libl.so shared", "libq.a", "libw.lo whole", "libs.so shared", "libq.so.1 shared")
	f.configure("build --dynamic_mode=off")
	f.load(":dynamic")
	f.same(f.libraries("dynamic")[:1], "libl.pic.a")
}

// A link that leads elsewhere leaves the command as it was, and may lead to an
// older file.
func TestStepsFollowTheirLinks(t *testing.T) {
	f := newFixture(t, `
cc_import(name = "x", hdrs = select({":two": ["2/x.h"], "//conditions:default": ["1/x.h"]}),
    strip_include_prefix = select({":two": "2", "//conditions:default": "1"}),
    shared_library = select({":two": "2/libx.so", "//conditions:default": "1/libx.so"}))
config_setting(name = "two", define_values = {"v": "2"})
cc_binary(name = "app", srcs = ["a.c"], deps = [":x"])
-- a.c, 1/x.h, 2/x.h, 1/libx.so, 2/libx.so --
`)
	before := f.load(":app").Graph
	f.Defines = map[string]string{"v": "2"}
	after := f.load(":app").Graph
	for _, output := range []string{"saggar-out/bin/_objs/app/a.c.o", "saggar-out/bin/app"} {
		if before.Traits(before.Producer(before.Intern(output))).CommandHash == after.Traits(after.Producer(after.Intern(output))).CommandHash {
			t.Errorf("%s would not be made again", output)
		}
	}
}

func TestMemoryGrowsInProportionToAChain(t *testing.T) {
	kept := func(length int) int64 {
		f := newFixture(t, fmt.Sprintf(`
[(
    genrule(name = "g%%d" %% i, outs = ["g%%d.h" %% i], cmd = "true"),
    filegroup(name = "f%%d" %% i, srcs = ["g%%d" %% i] + ["f%%d" %% (i - 1)][:i]),
    proto_library(name = "p%%d" %% i, srcs = ["x.proto"], deps = ["p%%d" %% (i - 1)][:i]),
    cc_library(
        name = "l%%d" %% i, srcs = ["x.c"], hdrs = ["g%%d" %% i], data = ["g%%d" %% i], deps = ["l%%d" %% (i - 1)][:i],
        includes = ["i%%d" %% i], defines = ["D%%d" %% i], linkopts = ["o%%d" %% i],
    ),
) for i in range(%d)]
filegroup(name = "top", srcs = ["l%d", "f%[2]d", "p%[2]d"])
-- x.c, x.proto --
`, length, length-1))
		f.Tools, f.DryRun = gnuTools{}, true
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		result := f.load(":top")
		runtime.GC()
		runtime.ReadMemStats(&after)
		runtime.KeepAlive(result)
		return int64(after.HeapAlloc) - int64(before.HeapAlloc)
	}
	// The first few hundred also have folders of links, whose sizes add up.
	a, b, c := kept(260), kept(460), kept(660)
	if c-b > (b-a)*5/4 || c-b > 200*16<<10 {
		t.Errorf("260, 460 and 660 libraries keep %d, %d and %d bytes", a, b, c)
	}
}

func TestGenruleVariables(t *testing.T) {
	f := newFixture(t, `
exports_files(["tool.sh"])
-- tool.sh, p/a.txt, p/b c.txt --
-- p/BUILD --
genrule(name = "one", srcs = ["b c.txt"], outs = ["d/o"], cmd = 'A $< "$<" $@ $(@D) $(RULEDIR) $$x $(LEVEL)')
genrule(
    name = "two", srcs = ["a.txt", ":one"], tools = ["//:tool.sh"], outs = ["o1", "o2"],
    cmd = "A $(location //:tool.sh) $(SRCS) $(OUTS) $(execpath o2) $(rootpath :one)",
)
`)
	f.Defines = map[string]string{"LEVEL": "3"}
	f.same(f.script("//p:one"), `A 'p/b c.txt' "p/b c.txt" saggar-out/bin/p/d/o saggar-out/bin/p/d saggar-out/bin/p $x 3`)
	f.same(f.script("//p:two"), "A ./tool.sh p/a.txt saggar-out/bin/p/d/o saggar-out/bin/p/o1 saggar-out/bin/p/o2 saggar-out/bin/p/o2 p/d/o")
}
