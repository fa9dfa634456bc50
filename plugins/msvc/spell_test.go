package msvc_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/plugins/msvc"
	"github.com/saggar-build/saggar/toolchain/winargs"
)

// microsoft is one of the tools that the tests can describe but not run.
func microsoft(family string) driver.Tool {
	version := "14.38.33130"
	if family == "cl" {
		version = "19.38.33130"
	}
	return driver.Tool{Driver: "msvc", Path: family, Family: family, Version: version}
}

// project writes files into a new folder, and runs LLVM's tools there.
func project(t *testing.T, content files, lines ...string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range content {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, args := range commands(t, lines...) {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%q: %v\n%s", args, err, output)
		}
	}
	return dir
}

func checkLink(t *testing.T, req driver.SpellRequest, want string) {
	t.Helper()
	req.Tool, req.Kind, req.Inputs, req.Output = microsoft("link"), driver.Link, []string{"a.obj"}, "a.exe"
	spelling, err := msvc.New().Spell(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	args := spelling.Commands[0]
	if got := strings.Join(args[slices.Index(args, "a.obj")+1:], " "); got != want {
		t.Errorf("after the object come %q, want %q", got, want)
	}
}

func TestUnixLibrariesNeverReachTheLinker(t *testing.T) {
	checkLink(t, driver.SpellRequest{
		Libraries: []driver.Library{{Name: "pthread"}, {Name: "z"}, {Name: "m", WholeArchive: true}, {Name: "ws2_32.lib"}},
		Flags:     strings.Fields("-lpthread -ldl -lm -pthread -lfoo -l bar -l m -Llibs -libpath:more -ltcg -lpython3.12 /DEBUG"),
	}, "z.lib ws2_32.lib foo.lib bar.lib /LIBPATH:libs -libpath:more -ltcg python3.12.lib /DEBUG")
}

func TestOnlyStaticLibrariesAreTakenWhole(t *testing.T) {
	dir := project(t, files{"f.c": "__declspec(dllexport) int f(void) { return 0; }\n"},
		"cl /c /Zl f.c", "lib /out:static.lib f.obj", "link /dll /noentry /out:imports.dll f.obj", "lib /out:mixed.lib f.obj imports.lib")
	for library, want := range map[driver.Library]string{
		{Path: "static.lib"}:     "/WHOLEARCHIVE:static.lib",
		{Name: "static"}:         "/WHOLEARCHIVE:static.lib",
		{Path: "unbuilt.lib"}:    "/WHOLEARCHIVE:unbuilt.lib",
		{Path: "imports.lib"}:    "imports.lib",
		{Name: "imports"}:        "imports.lib",
		{Path: "mixed.lib"}:      "mixed.lib",
		{Path: "unbuilt.dll"}:    "unbuilt.lib",
		{Path: "unbuilt.if.lib"}: "unbuilt.if.lib",
		{Name: "kernel32"}:       "kernel32.lib",
	} {
		library.WholeArchive = true
		checkLink(t, driver.SpellRequest{Dir: dir, Libraries: []driver.Library{library}}, want)
	}
}

func TestSpellCompile(t *testing.T) {
	req := driver.SpellRequest{
		Tool: microsoft("cl"), Kind: driver.Compile, Inputs: []string{"a b.cc"}, Output: "a.obj", Language: driver.CXX,
		Mode: driver.Debug, Defines: []string{"N=1"}, IncludeDirs: []string{"inc"}, SystemDirs: []string{"sys"}, Flags: []string{"-MT"}, PIC: true,
	}
	spelling, err := msvc.New().Spell(t.Context(), req)
	const want = `cl /nologo /c /showIncludes /EHsc /bigobj /Od /Z7 /DN=1 /Iinc /external:W0 /external:Isys -MT /Foa.obj "/Tpa b.cc"`
	if err != nil || winargs.Join(spelling.Commands[0]) != want || !spelling.ShowsIncludes {
		t.Errorf("got %+v, %v; want %s", spelling, err, want)
	}
	req.Language = driver.CUDA
	if _, err := msvc.New().Spell(t.Context(), req); !errors.Is(err, driver.ErrUnsupported) {
		t.Errorf("CUDA gave %v, want ErrUnsupported", err)
	}
}
