package gcc_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/driver"
)

func (p *project) diagnose(line string) ([]driver.Diagnostic, []byte) {
	p.Helper()
	output, _ := p.exec(p.command(line).Args)
	diagnostics, err := p.driver.Diagnose(p.Context(), driver.DiagnoseRequest{Output: output})
	if err != nil || len(diagnostics) == 0 {
		p.Fatalf("%s: no diagnostics (%v) in:\n%s", line, err, output)
	}
	return diagnostics, output
}

func places(locations ...driver.Location) string {
	var names []string
	for _, at := range locations {
		names = append(names, fmt.Sprintf("%s:%d", filepath.Base(at.File), at.Line))
	}
	return strings.Join(slices.Compact(names), " ")
}

func TestChainsLeadToTheUsersCode(t *testing.T) {
	forEachFamily(t, func(t *testing.T, c compilers) {
		p := newProject(t, c, files{
			"inner.h":      "template <class T> void inner(T t) { t.missing(); }\n#define BAD(x) nothing(x)\n",
			"outer.h":      "#include \"inner.h\"\ntemplate <class T> void outer(T t) { inner(t); }\n",
			"template.cpp": "#include \"outer.h\"\n\nvoid f() { outer(1); }\n",
			"macro.cpp":    "#include \"outer.h\"\nvoid f() { BAD(1); }\n",
			"twice.h":      "int a = x;\nint b = y;\n",
			"twice.cpp":    "\n#include \"twice.h\"\nint c = z;\n",
		})
		found, output := p.diagnose("CXX -fdiagnostics-color=always -c template.cpp")
		if d := found[0]; len(found) != 1 || places(d.Location) != "inner.h:1" || len(d.Excerpt) < 2 || !strings.Contains(d.Excerpt[0], "t.missing();") ||
			places(d.Chain...) != "outer.h:2 template.cpp:3 outer.h:1 template.cpp:1" {
			t.Errorf("got %+v from:\n%s", found, output)
		}
		// gcc puts the error in the macro, and clang at its use.
		found, output = p.diagnose("CXX -c macro.cpp")
		if all := places(append(found[0].Chain, found[0].Location)...); !strings.Contains(all, "macro.cpp:2") || !strings.Contains(all, "inner.h:2") {
			t.Errorf("got %+v from:\n%s", found, output)
		}
		found, output = p.diagnose("CXX -c twice.cpp")
		if len(found) != 3 || places(found[1].Chain...) != "twice.cpp:2" || len(found[2].Chain) != 0 {
			t.Errorf("got %+v from:\n%s", found, output)
		}
	})
}

func TestCodesAndCrashes(t *testing.T) {
	forEachFamily(t, func(t *testing.T, c compilers) {
		p := newProject(t, c, files{
			"a.c": "void f(void) { int unused; }\n", "crash.c": "#pragma clang __debug crash\n", "dies/cc1": "#!/bin/sh\nkill -KILL $$\n",
		})
		for flags, severity := range map[string]driver.Severity{"-Wall": driver.Warning, "-Wall -Werror": driver.Error} {
			found, output := p.diagnose("CC -c a.c " + flags)
			if d := found[0]; len(found) != 1 || d.Severity != severity || d.Code != "-Wunused-variable" || d.Message != "unused variable 'unused'" {
				t.Errorf("got %+v from:\n%s", found, output)
			}
		}
		crashes := "CC -Bdies -c a.c"
		if !c.isGCC() {
			crashes = "CC -fno-crash-diagnostics -c crash.c"
			p.env = append(p.env, "LLVM_DISABLE_SYMBOLIZATION=1")
		}
		if found, output := p.diagnose(crashes); found[0].Severity != driver.Crash {
			t.Errorf("got %+v from:\n%s", found, output)
		}
	})
}

func TestLinkerMessages(t *testing.T) {
	p := newProject(t, gnu, files{"main.c": "int gone(void);\nint main(void) { return gone(); }\n", "twice.c": "int twice = 1;\n"})
	p.tool("llvm-ar-16")
	p.build("CC -gdwarf-4 -c main.c -o debug.o")
	p.build("CC -c main.c")
	p.build("CC -c twice.c")
	for _, linker := range []string{"bfd", "gold", "lld -B/usr/lib/llvm-16/bin"} {
		for _, test := range []struct{ inputs, phrase, place string }{
			{"debug.o", "gone", "main.c:2"}, {"main.o", "gone", ""}, {"-shared twice.o twice.o", "twice", ""}, {"-shared -lnone", "-lnone", ""},
		} {
			found, output := p.diagnose("CC -fuse-ld=" + linker + " " + test.inputs)
			d := found[0]
			if len(found) != 1 || d.Severity != driver.Error || !strings.Contains(d.Message, test.phrase) || test.place != "" && places(d.Location) != test.place {
				t.Errorf("got %+v from:\n%s", found, output)
			}
		}
	}
}

func TestWarningsDoNotCrowdOutTheError(t *testing.T) {
	output := strings.Repeat("a.c:1:1: warning: noise\n", 5000) + "C:\\src\\a.c:2:3: error: the cause\r\n"
	found, _ := newProject(t, gnu, nil).driver.Diagnose(t.Context(), driver.DiagnoseRequest{Output: []byte(output)})
	if last := found[len(found)-1]; len(found) > 1000 || last.Message != "the cause" || last.Location != (driver.Location{File: `C:\src\a.c`, Line: 2, Column: 3}) {
		t.Errorf("%d diagnostics, ending with %+v", len(found), last)
	}
}
