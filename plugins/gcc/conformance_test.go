package gcc_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/driver/drivertest"
	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/plugins/gcc"
)

func TestMain(m *testing.M) { drivertest.Main(m, gcc.New()) }

type files = drivertest.Files

// compilers are a C and a C++ compiler of one family.
type compilers struct{ cc, cxx string }

func (c compilers) isGCC() bool { return c.cc == "gcc" }

// words splits a command at spaces, with CC and CXX for the compilers and ~ for
// a space inside a word.
func (c compilers) words(command string) []string {
	words := strings.Fields(command)
	for i, word := range words {
		words[i] = strings.NewReplacer("CXX", c.cxx, "CC", c.cc, "~", " ").Replace(word)
	}
	return words
}

func (c compilers) setup(commands ...string) (all [][]string) {
	for _, command := range commands {
		all = append(all, c.words(command))
	}
	return all
}

func forEachFamily(t *testing.T, test func(*testing.T, compilers)) {
	for _, c := range []compilers{{"gcc", "g++"}, {"clang-16", "clang++-16"}} {
		t.Run(c.cc, func(t *testing.T) {
			t.Parallel()
			testtool.Need(t, c.cc)
			testtool.Need(t, c.cxx)
			test(t, c)
		})
	}
}

func with(base, more files) files {
	merged := maps.Clone(base)
	maps.Copy(merged, more)
	return merged
}

func TestConformance(t *testing.T) {
	forEachFamily(t, func(t *testing.T, c compilers) {
		testtool.Need(t, "ld.lld-16")
		drivertest.Run(t, drivertest.Suite{
			Driver:   gcc.New(),
			Samples:  append(compileSamples(c), linkSamples(c)...),
			Failures: failures(c),
			Recipes:  recipes(c),
		})
	})
}

func compileSamples(c compilers) []drivertest.Sample {
	project := files{
		"src/a.c":           "#include \"a.h\"\n#include <sys.h>\n#warning kept\nconst char *f = __FILE__; int a = A + SYS;\n",
		"inc/a.h":           "#define A 1\n",
		"sys dir/sys.h":     "#include <stddef.h>\n#include <deep/er.h>\n",
		"sys dir/deep/er.h": "#define SYS 2\n",
		"empty/":            "",
	}
	const search = " -Imissing -Iempty -I{dir}/inc -isystem sys~dir "
	shadows := files{"src/a.h": "#define A 3\n", "missing/a.h": "#define A 4\n", "empty/deep/er.h": "#define SYS 5\n", "inc/stddef.h": "#error\n"}
	pch := files{"p.h": "#include \"q.h\"\n", "q.h": "enum { Q = 1 };\n", "a.cpp": "int a = Q;\n"}

	samples := []drivertest.Sample{
		{Name: "no depfile", Files: project, Args: c.words("CC -g" + search + "-c {dir}/src/a.c -o a.o"), Shadows: shadows, Relocates: true, Preprocessed: "int a = 1"},
		{Name: "MMD", Files: project, Args: c.words("CC -MMD -MP -MF a.o.d -g" + search + "-c src/a.c -o a.o"), Shadows: shadows, Relocates: true},
		{Name: "MD through Wp", Files: project, Args: c.words("CC -Wp,-MD,deps -Wp,-D_FORTIFY_SOURCE=2 -O2" + search + "-c src/a.c"), Shadows: shadows},
		{
			Name:  "nested response files",
			Files: with(project, files{"outer": "-Iinc\r\n@inner\r\n", "inner": `-isystem "sys dir" -MD -c 'src/a.c'`}),
			Args:  c.words("CC @outer -o a.o"),
		},
		{
			Name: "computed include and queries",
			Files: files{
				"src/a.c": "#define H \"h.h\"\n#include H\n#define HAS(x) __has_include(x)\n#define N <n.h>\n" +
					"int a = H_\n#if __has_include(<opt.h>)\n+1\n#endif\n#if HAS(\"w.h\")\n+2\n#endif\n#if __has_include(N)\n+4\n#endif\n;",
				"two/h.h": "#include_next <h.h>\n", "three/h.h": "#define H_ 1\n", "one/": "", "between/": "",
			},
			Args:    c.words("CC -MMD -Ione -Itwo -Ibetween -isystem three -c src/a.c -o a.o"),
			Shadows: files{"one/opt.h": "", "src/w.h": "", "two/n.h": "", "src/h.h": "#define H_ 2\n", "one/h.h": "#define H_ 3\n", "between/h.h": "#define H_ 4\n"},
		},
		{
			Name:    "CPATH and forced include",
			Files:   files{"a.c": "int a = F;", "env/f.h": "#define F 1\n"},
			Env:     []string{"CPATH={dir}/env"},
			Args:    c.words("CC -include f.h -MMD -c a.c -o a.o"),
			Shadows: files{"f.h": "#define F 2\n"},
		},
		{
			Name:    "incbin in C",
			Files:   files{"a.c": `__asm__(".data\n.incbin \"blob\"\n");`, "data/blob": "bytes"},
			Args:    c.words("CC -Idata -c a.c -o a.o"),
			Shadows: files{"blob": "others"},
		},
		{
			Name:  "assembly",
			Files: files{"a.s": ".include \"more.inc\"\n", "more.inc": "x: .incbin \"blob\"\n", "blob": "bytes"},
			Args:  c.words("CC -c a.s -o a.o"),
		},
		{Name: "assembly with cpp", Files: files{"a.S": "#include \"v.h\"\n.byte V\n", "v.h": "#define V 1\n"}, Args: c.words("CC -g -MD -c {dir}/a.S -o a.o")},
		{Name: "side outputs", Files: files{"a.c": "int f(void) { return 1; }", "o/": ""}, Args: c.words("CC -g -gsplit-dwarf -fstack-usage -c a.c -o o/a.c.o")},
		{Name: "native", Files: files{"a.c": "int a;"}, Args: c.words("CC -march=native -c a.c")},
		{Name: "LTO", Files: files{"a.c": "int a;"}, Args: c.words("CC -flto -c a.c"), Unstable: c.isGCC()},
		{Name: "time", Files: files{"a.c": "#include \"t.h\"\nchar a[] = T;", "t.h": "#define T __DATE__\n"}, Args: c.words("CC -c a.c"), Uncacheable: true},
		{Name: "time in a definition", Files: files{"a.c": "char a[] = T;"}, Args: c.words("CC -DT=__DATE__ -c a.c"), Uncacheable: true},
		{Name: "time not used", Files: files{"a.c": "#define T __TIME__\n#if 0\n__DATE__\n#endif\nint a;"}, Args: c.words("CC -Werror -c a.c")},
		{Name: "time fixed", Files: files{"a.c": "char a[] = __DATE__ __TIME__;"}, Env: []string{"SOURCE_DATE_EPOCH=1"}, Args: c.words("CC -c a.c")},
		{Name: "standard output", Files: files{"a.c": ""}, Args: c.words("CC -E a.c"), Opaque: true},
	}
	if c.isGCC() {
		samples = append(samples,
			drivertest.Sample{
				Name:        "automatic precompiled header",
				Files:       with(project, files{"a.cpp": "#include \"own.h\"\nint f() { int unused; return SYS + N; }\n", "own.h": "#include <sys.h>\n"}),
				Args:        c.words("CXX -O1 -Wall -DN=1 -MD -MP -MF a.d -isystem {dir}/sys~dir -c a.cpp -o a.o"),
				Precompiled: []string{"sys.h"},
			},
			drivertest.Sample{Name: "temporaries", Files: files{"a.c": "int a;", "o/": ""}, Args: c.words("CC -save-temps -c a.c -o o/b.o")},
			drivertest.Sample{Name: "coverage", Files: files{"a.c": "int f(void) { return 1; }"}, Args: c.words("CC --coverage -frandom-seed=1 -c a.c -o b.o")},
			drivertest.Sample{
				Name: "precompiled header as CMake has it", Files: pch,
				Setup: c.setup("CXX -x c++-header -o p.h.gch -c p.h"),
				Args:  c.words("CXX -Winvalid-pch -include {dir}/p.h -MD -c a.cpp -o a.o"),
			},
			drivertest.Sample{
				Name: "precompiled header as Meson has it", Files: files{"pch/p.h": "enum { Q = 1 };\n", "a.cpp": pch["a.cpp"], "a.p/": ""},
				Setup: c.setup("CXX -MD -MF p.d -o a.p/p.h.gch -c pch/p.h"),
				Args:  c.words("CXX -Ia.p -fpch-preprocess -include p.h -MD -MQ a.o -MF a.o.d -o a.o -c a.cpp"),
			})
	}
	for i := range samples {
		samples[i].Kind = driver.Compile
	}
	return samples
}

func linkSamples(c compilers) []drivertest.Sample {
	project := files{
		"main.c": "int f(void); int main(void) { return f(); }", "f.c": "int f(void) { return 0; }",
		"v.map": "{ global: f; local: *; };", "one/": "", "lib dir/": "",
	}
	objects := c.setup("CC -fPIC -c main.c f.c")
	archive := c.setup("CC -fPIC -c main.c f.c", "ar qc lib~dir/libf.a f.o")
	const script = "INPUT(f.o)\nextra = 1;\n"
	shadows := files{"one/libf.a": script, "lib dir/libf.so": script, "one/libc.so": "broken"}
	lld := "-fuse-ld=lld -B/usr/lib/llvm-16/bin"

	samples := []drivertest.Sample{
		{Name: "library search", Files: project, Setup: archive, Args: c.words("CC main.o -Lone -L{dir}/lib~dir -lf -o main"), Shadows: shadows, Relocates: true},
		{Name: "lld", Files: project, Setup: archive, Args: c.words("CC " + lld + " main.o -Lone -Llib~dir -lf -o main"), Shadows: shadows},
		{Name: "gold", Files: project, Setup: archive, Args: c.words("CC -fuse-ld=gold main.o -Lone -Llib~dir -lf -o main"), Shadows: shadows},
		{
			Name: "shared library as CMake links it", Files: project, Setup: objects,
			Args: c.words("CC -fPIC -Wl,--version-script=v.map -Wl,--dependency-file=link.d -Xlinker -Map -Xlinker f.map -shared -Wl,-soname,libf.so -o libf.so f.o"),
		},
		{
			Name: "thin archive", Files: project, Setup: c.setup("CC -c main.c f.c", "ar csrDT one/libf.a f.o"),
			Args: c.words("CC -o main main.o -Wl,--start-group one/libf.a -Wl,--end-group"),
		},
		{
			Name:  "needed library",
			Files: with(project, files{"g.c": "int g(void); int f(void) { return g(); }", "h.c": "int g(void) { return 0; }"}),
			Setup: c.setup("CC -c main.c", "CC -shared -fPIC h.c -o lib~dir/libh.so", "CC -shared -fPIC g.c -Llib~dir -lh -o libg.so"),
			Args:  c.words("CC main.o -L. -lg -Wl,-rpath-link,one:lib~dir -o main"),
		},
		{Name: "compile and link", Files: with(project, files{"f.c": "#include \"f.h\"\n", "f.h": project["f.c"]}), Args: c.words("CC -g {dir}/main.c f.c -o main"), Relocates: true},
		{Name: "LTO link", Files: project, Setup: c.setup("CC -O2 -flto -c main.c f.c"), Args: c.words("CC -O2 -flto=auto main.o f.o -o main"), Uncacheable: true},
	}
	for i := range samples {
		samples[i].Kind = driver.Link
	}
	ar, ranlib := "ar", "gcc-ranlib"
	if !c.isGCC() {
		ar, ranlib = "llvm-ar-16", "llvm-ranlib-16"
	}
	return append(samples,
		drivertest.Sample{Name: "archive", Files: project, Setup: objects, Args: c.words(ar + " qc libf.a {dir}/f.o main.o"), Kind: driver.Archive, Relocates: true},
		drivertest.Sample{Name: "update", Files: project, Setup: archive, Args: c.words(ar + " -rcs lib~dir/libf.a main.o"), Kind: driver.Archive},
		drivertest.Sample{Name: "index of a thin archive", Files: project, Setup: append(objects, c.words("ar qcST one/libf.a f.o")), Args: c.words(ranlib + " one/libf.a"), Kind: driver.Archive},
		drivertest.Sample{Name: "extraction", Files: project, Args: c.words(ar + " x libf.a"), Opaque: true},
	)
}

func failures(c compilers) []drivertest.Failure {
	return []drivertest.Failure{
		{Name: "missing header", Files: files{"a.c": "\n#include <none.h>\n"}, Args: c.words("CC -c a.c"), File: "a.c", Line: 2, Message: "none.h"},
		{
			Name: "error in a header, in colour", Files: files{"a.c": "#warning first\n#include \"a.h\"\n", "a.h": "int a = b;\n"},
			Args: c.words("CC -fdiagnostics-color=always -MMD -c a.c"), File: "a.h", Line: 1, Message: "undeclared",
		},
		{Name: "assembler", Files: files{"a.s": "\n.bogus\n"}, Args: c.words("CC -c a.s"), File: "a.s", Line: 2},
		{Name: "missing library", Files: files{"a.c": "int main(void) {}"}, Args: c.words("CC a.c -lnone"), Message: "-lnone"},
	}
}

func recipes(c compilers) []drivertest.Recipe {
	compile := func(program, source string, language driver.Language) drivertest.Step {
		return drivertest.Step{Program: program, Request: driver.SpellRequest{
			Kind: driver.Compile, Language: language, Inputs: []string{source}, Output: source + ".o", PIC: true, Mode: driver.Optimized,
			Defines: []string{`WORD="it works"`}, QuoteDirs: []string{"quote"}, SystemDirs: []string{"system"},
		}}
	}
	return []drivertest.Recipe{{
		Name: "whole archive in a shared library",
		Files: files{
			"register.c": "#include \"q.h\"\n__attribute__((constructor)) static void hello(void) { puts(WORD); }\n",
			"f.cpp":      "extern \"C\" int f() { return *new int(0); }\n",
			"main.c":     "int f(void); int main(void) { return f(); }\n",
			"quote/q.h":  "#include <s.h>\n",
			"system/s.h": "int puts(const char *);\n",
			"lib,dir/":   "", "bin/": "",
		},
		Steps: []drivertest.Step{
			compile(c.cc, "register.c", driver.C), compile(c.cxx, "f.cpp", driver.CXX), compile(c.cxx, "main.c", driver.C),
			{Program: "ar", Request: driver.SpellRequest{Kind: driver.Archive, Inputs: []string{"register.c.o"}, Output: "libregister.a"}},
			{Program: c.cc, Request: driver.SpellRequest{
				Kind: driver.Link, Language: driver.CXX, Shared: true, Inputs: []string{"f.cpp.o"}, Output: "lib,dir/libf.so",
				Libraries: []driver.Library{{Path: "libregister.a", WholeArchive: true}},
			}},
			{Program: c.cc, Request: driver.SpellRequest{
				Kind: driver.Link, Inputs: []string{"main.c.o"}, Output: "bin/main",
				LibraryDirs: []string{"lib,dir"}, Libraries: []driver.Library{{Name: "f"}}, RunPaths: []string{"../lib,dir"},
			}},
		},
		Run: []string{"{dir}/bin/main"}, Prints: "it works",
	}}
}
