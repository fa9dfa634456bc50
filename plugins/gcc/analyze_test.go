package gcc_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/driver"
)

func TestRealCommandsAreKnownAndCacheable(t *testing.T) {
	p := newProject(t, gnu, files{"a.modmap": "", "b.modmap": "$root .\n"})
	for _, test := range []struct{ command, inputs, outputs string }{
		{
			"CXX -MMD -MF {dir}/a.o.d -DTORCH_EXTENSION_NAME=a -DPYBIND11_COMPILER_TYPE=\"_gcc\" -isystem /torch/include -fPIC -std=c++17 -c a.cpp -o a.o",
			"a.cpp", "a.o {dir}/a.o.d",
		},
		{"CXX a.o -shared -L/torch/lib -lc10 -ltorch -o a.so", "a.o", "a.so"},
		{
			"CC -pthread -Wsign-compare -DNDEBUG -g -fwrapv -O3 -march=nocona -ftree-vectorize -fstack-protector-strong -fno-plt -pipe " +
				"-fdebug-prefix-map=/work=/usr/local/src -Wp,-D_FORTIFY_SOURCE=2 --param=ssp-buffer-size=4 -Wl,--sysroot=/ -c a.c -o t/a.o",
			"a.c", "t/a.o",
		},
		{
			"CC -shared -Wl,-O1 -Wl,-Bsymbolic-functions -Wl,-z,relro -Wl,--sysroot=/ -Wl,-rpath,/env/lib -Wl,-rpath-link,/env/lib -Wl,-R/x " +
				"-Wl,--exclude-libs,ALL -Wl,--version-script v.map t/a.o -uinit -o a.so",
			"v.map t/a.o", "a.so",
		},
		{"CXX -O3 -flto=auto -fno-fat-lto-objects -MD -MT a.o -MF a.o.d @a.modmap -o a.o -c a.cpp", "a.cpp a.modmap", "a.o a.o.d"},
		{
			"CXX -fPIC -flto=auto -Wl,--dependency-file=link.d -shared -Wl,-soname,liba.so.1 -o liba.so.1 a.o -Wl,-rpath,/b/lib:::: libb.a",
			"a.o libb.a", "liba.so.1 link.d",
		},
		{"CC -Ia.p -I. -fdiagnostics-color=always -Winvalid-pch -MD -MQ a.o -MF a.o.d -o a.o -c ../a.c", "../a.c", "a.o a.o.d"},
		{"CC -o a a.o -Wl,--as-needed -Wl,--no-undefined -Wl,-rpath,$ORIGIN/ -Wl,--start-group libb.so -Wl,--end-group -T s.ld", "a.o libb.so s.ld", "a"},
		{"CC a.o -Wl,-Map a.map -Wl,-soname b.so -Wl,-lm", "a.o", "a.out a.map"},
		{"CXX -MD -MF b.d -fmodules-ts -fmodule-mapper=b.modmap -MD -fdeps-format=p1689r5 -x c++ -o b.o -c b.cpp", "b.cpp b.modmap", "b.o b.d"},
		{"CC -c -MD src/a.c", "src/a.c", "a.o a.d"},
		{"CC -S -MMD a.c -c -o d.x/b", "a.c", "d.x/b d.x/b.d"},
		{"CC a.c", "a.c", "a.out"},
		{"CXX p.h", "p.h", "p.h.gch"},
		{"CC -Wa,-adhln=a.lst -fsanitize-ignorelist=list.txt -c a.c", "a.c list.txt", "a.o a.lst"},
		{"ar csrDT liba.a a.o", "liba.a a.o", "liba.a"},
		{"ranlib liba.a", "liba.a", "liba.a"},
	} {
		plan := p.plan(test.command)
		wantReason(t, test.command, plan.Opaque+plan.Uncacheable, "")
		var outputs []string
		for _, output := range plan.Outputs {
			outputs = append(outputs, output.Path)
		}
		if diff := cmp.Diff([][]string{p.command(test.inputs).Args, p.command(test.outputs).Args}, [][]string{plan.Inputs, outputs}); diff != "" {
			t.Errorf("%s: inputs and outputs (-want +got):\n%s", test.command, diff)
		}
	}
}

func TestOpaqueCommands(t *testing.T) {
	p := newProject(t, gnu, files{"loop": "@loop", "wide": "a\x00.\x00c\x00", "bomb": strings.Repeat("@many ", 50), "many": strings.Repeat("@none ", 50), "none": ""})
	for command, phrase := range map[string]string{
		"CC":                                   "no input",
		"CC --version":                         "--version is not understood",
		"CC -c a.c -o":                         "-o is not understood",
		"CC -M a.c":                            "-M is not understood",
		"CC -c a.c -o /dev/null":               "/dev/null",
		"CC -c a.c -o -":                       "standard output",
		"CC -c a.c -MD -MF /dev/stdout":        "/dev/stdout",
		"CC -x c -c -":                         "- is not understood",
		"CC -x c -c /dev/stdin":                "/dev/stdin",
		"CC -c a.c b.c":                        "several sources",
		"CC -c a.f90":                          "not C",
		"CC -c a.c -meabi gnu":                 "not a source",
		"CC -fsyntax-only a.c":                 "no output",
		"CXX -fdeps-file=a.ddi -c a.cpp":       "modules",
		"CXX -fmodules-ts -c a.cpp":            "modules",
		"CXX -fmodule-mapper=|server -c a.cpp": "modules",
		"CC -Wp,-MD,a.d,-DX -c a.c":            "-MD is not understood",
		"CC a.o -Wl,-o,b":                      "linker's output",
		"CC a.o -fuse-ld=nothing":              "ld.nothing",
		"CC @missing":                          "missing",
		"CC @loop":                             "more than 16 deep",
		"CC @bomb":                             "more than 2000",
		"CC @wide":                             "not text",
		"ar d liba.a a.o":                      "more than add",
		"ar rb x.o liba.a a.o":                 "more than add",
		"ar -M":                                "no archive",
		"ranlib -t liba.a":                     "more than add",
	} {
		wantReason(t, command, p.plan(command).Opaque, phrase)
	}
	p.env = append(p.env, "DEPENDENCIES_OUTPUT=a.d")
	wantReason(t, "with a variable", p.plan("CC -c a.c").Opaque, "DEPENDENCIES_OUTPUT")
}

func TestObservationMakesMoreCacheable(t *testing.T) {
	p := newProject(t, gnu, files{"own/specs": "", "a.modmap": "$root .\nm m.gcm\n"})
	for _, test := range []struct {
		flags  string
		helped bool
	}{
		{"-fprofile-use", true}, {"-fdump-tree-all", true},
		{"-fnew-thing=data/file", true}, {"-Wl,--reproduce=r.tar", true}, {"-fstack-usage", true},
		{"-fmodules-ts -fmodule-mapper=a.modmap -fdeps-format=p1689r5", true},
		{"-ftime-report", false}, {"-Wl,--build-id=uuid", false}, {"-fplugin=p.so", false}, {"-specs=s", false}, {"-Bown", false},
	} {
		for _, p.observed = range []bool{false, true} {
			plan := p.plan("CC a.c " + test.flags)
			if cacheable := plan.Uncacheable+plan.UnknownCode == ""; plan.Opaque != "" || cacheable != (p.observed && test.helped) {
				t.Errorf("%s, observed %t: opaque %q, uncacheable %q", test.flags, p.observed, plan.Opaque, plan.Uncacheable)
			}
			if written := p.command("CC a.c " + test.flags).Args; p.observed && !slices.Equal(plan.Args, written) {
				t.Errorf("an observed command became %q", plan.Args)
			}
		}
	}
}

func TestModuleScanListsItsOutputs(t *testing.T) {
	p := newProject(t, gnu, files{})
	p.observed = true
	plan := p.plan("CXX -E -x c++ b.cpp -MT b.ddi -MD -MF b.d -fmodules-ts -fdeps-file=b.ddi -fdeps-target=t/b.o -fdeps-format=p1689r5 -o b.i")
	want := []driver.Output{{Path: "b.i", Listing: true}, {Path: "b.d", Listing: true}, {Path: "b.ddi", Listing: true}}
	if plan.Opaque+plan.Uncacheable != "" || plan.Kind != driver.Scan || !slices.Equal(plan.Outputs, want) {
		t.Errorf("got %+v", plan)
	}
}

func TestPrefixChoosesTheLinker(t *testing.T) {
	p := newProject(t, gnu, files{"compat/README": ""})
	const command = "CC -B compat -shared a.o"
	if plan := p.plan(command); !p.lists(plan.Inputs, "compat/ld") {
		t.Errorf("the absence of compat/ld is not an input: %q", plan.Inputs)
	}
	p.link("compat/ld", "/usr/bin/ld.gold")
	plan := p.plan(command)
	wantReason(t, command, plan.Opaque+plan.Uncacheable, "")
	if !slices.Contains(plan.Programs, driver.Program{Name: "ld", Path: p.path("compat/ld")}) {
		t.Errorf("compat/ld is not among the programs: %v", plan.Programs)
	}
}

func TestNativeIsAFactOfTheMachineAlone(t *testing.T) {
	forEachFamily(t, func(t *testing.T, c compilers) {
		const command = "CC -mtune=native -c a.c"
		here, there := newProject(t, c, nil).plan(command).Facts, newProject(t, c, nil).plan(command).Facts
		if len(here) != 1 || !slices.Equal(here, there) || !strings.Contains(strings.ReplaceAll(here[0], "-mtune=native", ""), "tune") {
			t.Errorf("the facts are %q in one folder and %q in another", here, there)
		}
	})
}

func TestArchivesAreMadeDeterministic(t *testing.T) {
	p := newProject(t, gnu, nil)
	for _, test := range []struct{ support, command, want string }{
		{"default", "ar rcu a.a a.o", "ar rcu a.a a.o"},
		{"default", "ar rcU a.a a.o", ""},
		{"optional", "ar qc a.a a.o", "ar qcD a.a a.o"},
		{"optional", "ar -r -c a.a a.o", "ar -D -r -c a.a a.o"},
		{"optional", "ranlib a.a", "ranlib -D a.a"},
		{"optional", "ar cru a.a a.o", ""},
		{"", "ar qc a.a a.o", ""},
	} {
		cmd := p.command(test.command)
		tool := p.tool(cmd.Args[0])
		tool.Details = map[string]string{"deterministic": test.support}
		plan, err := p.driver.Analyze(t.Context(), driver.AnalyzeRequest{Tool: tool, Command: cmd})
		got := strings.Join(plan.Args, " ")
		if plan.Uncacheable != "" {
			got = ""
		}
		if err != nil || got != test.want {
			t.Errorf("%s (%s): got %q (%v), want %q", test.command, test.support, got, err, test.want)
		}
	}
}

func TestWhichCommandsAreRelocated(t *testing.T) {
	p := newProject(t, gnu, nil)
	p.roots = []driver.Root{{Path: p.dir, Name: "/src"}}
	for command, want := range map[string]bool{
		"CC -g -grecord-gcc-switches -I{dir}/inc -MD -MF {dir}/a.d -c {dir}/a.c": true,
		"CC -g -fdebug-prefix-map={dir}/sub=/usr/src -c a.c":                     true,
		"CC {dir}/a.o {dir}/b.so -L{dir} -Wl,-rpath,{dir}/lib":                   true,
		"ar qcT liba.a a.o":                         true,
		"CC -g -fdebug-prefix-map=/=/x/ -c a.c":     false,
		"CC -DDATA={dir}/data -c a.c":               false,
		"CC -I{dir}-other -c a.c":                   false,
		"CC -flto -c a.c":                           true,
		"CC -flto -ffile-prefix-map={dir}=. -c a.c": false,
		"CC -g -gsplit-dwarf -c a.c":                false,
		"CC --coverage -c a.c":                      false,
		"CC -fsanitize=address -c a.c":              false,
		"CC -g -c a.S":                              false,
		"CC -E a.c -o a.i":                          false,
		"CC -c p.h":                                 false,
		"CC a.o -Wl,-Map=a.map":                     false,
		"CC a.o -Wl,-bbinary,{dir}/data":            false,
		"ar qcT liba.a {dir}/a.o":                   false,
	} {
		plan := p.plan(command)
		if mapped := strings.Contains(strings.Join(plan.Args, " "), "=/src"); plan.Relocated != want || mapped && !want {
			t.Errorf("%s: relocated is %t, with %q", command, plan.Relocated, plan.Args)
		}
	}
}

func TestAnyCommandGetsAPlan(t *testing.T) {
	p := newProject(t, gnu, nil)
	p.roots = []driver.Root{{Path: p.dir, Name: "/src"}}
	words := []string{
		"", "-", "-c", "-E", "-o", "-x", "c", "a.c", "a.h", "a.o", "-MD", "-MF", "-Wl,", "-Wl,-", "-Wl,-T", "-Wl,-l,", "-Xlinker", "-Xclang",
		"-include", "-Wp,", "-Wp,-I", "-Wa,-I", "-B", "@", "-save-temps", "-fuse-ld=", "--sysroot", "qc", "-l:", "-flto",
	}
	rapid.Check(t, func(r *rapid.T) {
		tool := p.tool(rapid.SampledFrom([]string{"gcc", "ar"}).Draw(r, "tool"))
		args := append([]string{tool.Path}, rapid.SliceOfN(rapid.SampledFrom(words), 0, 7).Draw(r, "args")...)
		plan, err := p.driver.Analyze(t.Context(), driver.AnalyzeRequest{
			Tool: tool, Command: driver.Command{Args: args, Dir: p.dir, Env: p.env}, Observed: true, Roots: p.roots,
		})
		if err != nil || plan.Opaque == "" && (len(plan.Outputs) == 0 || plan.Outputs[0].Path == "" || slices.Contains(plan.Inputs, "")) {
			r.Fatalf("%q gave %+v, %v", args, plan, err)
		}
	})
}
