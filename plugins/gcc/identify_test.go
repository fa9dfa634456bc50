package gcc_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/testtool"
)

func TestIdentityCoversSubPrograms(t *testing.T) {
	p := newProject(t, gnu, nil)
	for name, want := range map[string]struct{ family, parts string }{
		"g++":            {"gcc", "cc1 cc1plus as ld collect2 lto1 lto-wrapper liblto_plugin.so specs libgmp.so"},
		"clang-16":       {"clang", "ld clang.cfg libclang-cpp.so libLLVM"},
		"gcc-ar":         {"ar", "ar liblto_plugin.so libbfd"},
		"llvm-ranlib-16": {"ranlib", "libLLVM"},
	} {
		tool := p.tool(name)
		if tool.Family != want.family || !strings.Contains(tool.Version, ".") || tool.Wrapper != "" {
			t.Errorf("%s is %q %q, wrapper %q", name, tool.Family, tool.Version, tool.Wrapper)
		}
		paths := slices.Clone(tool.Files)
		for _, program := range tool.Programs {
			paths = append(paths, program.Path)
		}
		for _, part := range append(strings.Fields(want.parts), "libc.so") {
			found := slices.ContainsFunc(paths, func(path string) bool { return strings.HasPrefix(filepath.Base(path), part) })
			if found != (part != "libc.so") {
				t.Errorf("%s: has %s is %t in %q", name, part, found, paths)
			}
		}
	}
}

func TestWrappersAndUnknownPrograms(t *testing.T) {
	compiler := testtool.Need(t, "gcc")
	p := newProject(t, gnu, files{
		"script/gcc": "#!/bin/sh\nexec " + compiler + " $EXTRA \"$@\"\n",
		"w.c":        "#include <unistd.h>\nint main(int n, char **v) { v[0] = \"" + compiler + "\"; return execv(v[0], v); }",
		"other/cc":   "#!/bin/sh\necho another compiler 1.0\n",
		"other/ar":   "#!/bin/sh\nexit 1\n",
		"tools/as":   "#!/bin/sh\n",
	})
	p.build("CC w.c -o mpicc")
	for name, phrase := range map[string]string{"script/gcc": "is a script", "mpicc": "runs " + compiler} {
		tool, err := p.identify(p.path(name))
		wantReason(t, name, tool.Wrapper, phrase)
		if err != nil || !slices.ContainsFunc(tool.Programs, func(program driver.Program) bool { return program.Path == compiler }) {
			t.Errorf("%s does not track the real compiler: %v, %v", name, tool.Programs, err)
		}
	}
	for _, name := range []string{"other/cc", "other/ar"} {
		if _, err := p.identify(p.path(name)); !errors.Is(err, driver.ErrNotMine) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	p.env = append(p.env, "PATH="+p.path("tools")+":/usr/bin")
	tool, _ := p.identify(compiler)
	wantReason(t, "a wrapped assembler", tool.Wrapper, "tools/as is a script")
}

func TestFindPrefersTheVariables(t *testing.T) {
	p := newProject(t, gnu, files{"bin/cc": "", "bin/my-gcc": "", "bin/g++": "", "my tools/ar": ""})
	env := []string{"PATH=" + p.path("bin"), "CC=ccache my-gcc -m64", "CXX=g++", "AR=" + p.path("my tools/ar")}
	got, err := p.driver.(driver.Finder).Find(t.Context(), driver.FindRequest{Env: env})
	want := []driver.Candidate{
		{Role: driver.CCompiler, Path: p.path("bin/my-gcc"), Reason: "$CC"},
		{Role: driver.CCompiler, Path: p.path("bin/cc"), Reason: "on PATH"},
		{Role: driver.CXXCompiler, Path: p.path("bin/g++"), Reason: "$CXX"},
		{Role: driver.Archiver, Path: p.path("my tools/ar"), Reason: "$AR"},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}

func TestSpellingForMacOS(t *testing.T) {
	p := newProject(t, gnu, nil)
	got, err := p.driver.Spell(t.Context(), driver.SpellRequest{
		Tool: driver.Tool{Path: "clang", Family: "clang", Target: "arm64-apple-darwin23"},
		Kind: driver.Link, Language: driver.CXX, Shared: true, Inputs: []string{"-a.o"}, Output: "out/a.so",
		Libraries: []driver.Library{{Path: "libb.a", WholeArchive: true}}, RunPaths: []string{".", "/opt/lib"},
	})
	want := p.setup("clang -dynamiclib -undefined dynamic_lookup -Wl,-install_name,@rpath/a.so -o out/a.so ./-a.o " +
		"-Wl,-force_load,libb.a -Wl,-rpath,@loader_path -Wl,-rpath,/opt/lib -lc++")
	if diff := cmp.Diff(want, got.Commands); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
}
