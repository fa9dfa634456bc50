package gcc_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// TestAccountNamesWhateverChangesTheOutput puts a broken header at every path
// that a random project's account leaves out. The compile must not notice.
func TestAccountNamesWhateverChangesTheOutput(t *testing.T) {
	folders := []string{".", "src", "quote", "one", "two", "sys"}
	names := []string{"a.h", "b.h", "c.h", "sub/a.h", "sub/d.h"}
	forEachFamily(t, func(t *testing.T, c compilers) {
		for seed := range uint64(12) {
			random := rand.New(rand.NewPCG(seed, 0))
			pick := func(from ...string) string { return from[random.IntN(len(from))] }
			directives := func(n int) (text string) {
				for range n {
					operand := fmt.Sprintf(pick(`"%s"`, `<%s>`), pick(names...))
					text += fmt.Sprintf(pick(
						"#include %s\n", "#include %s\n", "  #  include /* here */ \\\n%s\n", "#if 0\n#include %s\n#endif\n",
						"#if __has_include(%s)\nint asked;\n#endif\n"), operand)
				}
				return text
			}
			p := newProject(t, c, files{"src/main.c": directives(3)})
			if seed%3 == 0 {
				p.write("src/main.c", "#define H \""+pick(names...)+"\"\n#include H\n"+directives(2))
			}
			for i, folder := range folders {
				for j, name := range names {
					if folder == "sys" || random.IntN(4) == 0 {
						p.write(folder+"/"+name, fmt.Sprintf("#ifndef G%d%d\n#define G%[1]d%[2]d\n%s#endif\n", i, j, directives(random.IntN(2))))
					}
				}
			}
			command := "CC " + pick("-MMD", "-MD", "-pipe") + " -iquote quote -Ione -I{dir}/two -isystem sys -c src/main.c"
			account := p.build(command)
			wantReason(t, command, account.Uncacheable, "")

			broken := 0
			for _, folder := range folders {
				for _, name := range names {
					path := filepath.Join(folder, name)
					_, err := os.Stat(p.path(path))
					watched := p.lists(account.Absent, path) || p.lists(account.Absent, filepath.Dir(path))
					if !p.lists(account.Reads, path) && (err == nil || !watched) {
						p.write(path, "#error "+path+" was left out\n")
						broken++
					}
				}
			}
			before, _ := os.ReadFile(p.path("main.o"))
			output, code := p.exec(p.command(command).Args)
			if after, _ := os.ReadFile(p.path("main.o")); code != 0 || string(after) != string(before) || broken == 0 {
				t.Errorf("seed %d, %d headers broken: %s\n%s", seed, broken, command, output)
			}
		}
	})
}

func TestStandardHeadersAreListedAndRaiseNoAlarm(t *testing.T) {
	forEachFamily(t, func(t *testing.T, c compilers) {
		p := newProject(t, c, files{"a.cpp": "#include <bits/stdc++.h>\n"})
		account := p.build("CXX -std=c++17 -MMD -MF a.d -E a.cpp -o a.ii")
		wantReason(t, "libstdc++", account.Uncacheable, "")
		p.wantReadsNamed(account, "stdio.h")
		if len(account.Absent) > 4*len(account.Reads) {
			t.Errorf("%d absent paths for %d headers", len(account.Absent), len(account.Reads))
		}
	})
}

func TestOtherPathsToAHeaderAreRead(t *testing.T) {
	forEachFamily(t, func(t *testing.T, c compilers) {
		const once = "#pragma once\nint once;\n"
		p := newProject(t, c, files{
			"a.c":    "#define M <m.h>\n#include M\n#include <a-longer-name.h>\n#include <n.h>\n#include \"x/o.h\"\n#include \"y/o.h\"\n",
			"v1/m.h": "", "v1/r.h": "", "v1/n.h": "", "x/o.h": once, "y/o.h": once,
		})
		p.link("current", "v1")
		p.link("v1/a-longer-name.h", "r.h")
		for _, copied := range []string{"x/o.h", "y/o.h"} {
			if err := os.Chtimes(p.path(copied), time.Time{}, time.Unix(1e9, 0)); err != nil {
				t.Fatal(err)
			}
		}
		p.wantReads(p.build("CC -isystem {dir}/current -c a.c"), "current/a-longer-name.h", "current/m.h", "current/n.h", "y/o.h")
	})
}

func TestPrecompiledHeaders(t *testing.T) {
	forEachFamily(t, func(t *testing.T, c compilers) {
		p := newProject(t, c, files{
			"p.h": "#include \"q.h\"\n", "q.h": "enum { Q = 1 };\n", "empty.cxx": "",
			"a.cpp": "int a = Q;\n", "time.cpp": "const char *a = NOW;\n",
		})
		precompiled := "p.h.gch"
		makes, uses := "CXX -x c++-header -include p.h -MD -MF p.d -o p.h.gch -c empty.cxx", "CXX -Winvalid-pch -include p.h -MD -c "
		if !c.isGCC() {
			precompiled = "p.h.pch"
			makes = "CXX -fpch-instantiate-templates -Xclang -emit-pch -Xclang -include -Xclang p.h -x c++-header -MD -MF p.d -o p.h.pch -c empty.cxx"
			uses = "CXX -Winvalid-pch -Xclang -include-pch -Xclang p.h.pch -Xclang -include -Xclang p.h -MD -c "
		}
		made := p.build(makes)
		wantReason(t, makes, made.Uncacheable+p.plan(makes).Uncacheable, "")
		p.wantReads(made, "q.h")

		// One from the cache meets headers that are newer than it remembers.
		if err := os.Chtimes(p.path("q.h"), time.Time{}, time.Now().Add(time.Hour)); err != nil {
			t.Fatal(err)
		}
		used := p.build(uses + "a.cpp")
		wantReason(t, uses, used.Uncacheable+p.plan(uses+"a.cpp").Uncacheable, "")
		p.wantReads(used, precompiled)

		p.write("q.h", "#define NOW __TIME__\n")
		p.build(makes)
		wantReason(t, "a time macro inside", p.build(uses+"time.cpp").Uncacheable, "__TIME__")
	})
}

func TestWhatOnlyTheSourcesReveal(t *testing.T) {
	p := newProject(t, gnu, files{
		"time.c": "char a[] = __TIME__;", "stamp.c": "char a[] = __TIMESTAMP__;", "blob": "",
		"embed.c": "#define EMBED(f) __asm__(\".incbin \\\"\" f \"\\\"\")\nEMBED(\"blob\");",
		"query.c": "#define S(x) #x\n#define N S(n.h)\n#if __has_include(N)\n#endif\n",
	})
	embeds := p.build("CC -c embed.c")
	wantReason(t, "embed.c", embeds.Uncacheable, "")
	p.wantReads(embeds, "blob")
	wantReason(t, "query.c", p.build("CC -c query.c").Uncacheable, "asks for a header")

	p.observed = true
	wantReason(t, "observed embed.c", p.build("CC -c embed.c", "embed.c", "blob", "/bin/sh", "/tmp/gone.s").Uncacheable, "")
	wantReason(t, "observed time.c", p.build("CC -c time.c", "time.c").Uncacheable, "__TIME__ in time.c")
	p.env = append(p.env, "SOURCE_DATE_EPOCH=1")
	wantReason(t, "fixed time.c", p.build("CC -c time.c", "time.c").Uncacheable, "")
	wantReason(t, "stamp.c", p.build("CC -c stamp.c", "stamp.c").Uncacheable, "__TIMESTAMP__")
}

func TestAFailureNamesWhatAReplayNeeds(t *testing.T) {
	forEachFamily(t, func(t *testing.T, c compilers) {
		p := newProject(t, c, files{
			"missing.c": "#include <s.h>\n#include <none.h>\n", "error.c": "#include <s.h>\n#error\n",
			"sys/s.h": "", "main.c": "int g(void); int main(void) { return g(); }", "lib/libf.a": "!<arch>\n",
		})
		for command, needed := range map[string]string{
			"CC -isystem sys -MMD -c missing.c": "sys/s.h", "CC -isystem sys -MD -c error.c": "sys/s.h", "CC main.c -Llib -lf": "lib/libf.a",
		} {
			account, code := p.run(command)
			if code == 0 {
				t.Errorf("%s succeeded", command)
			}
			p.wantReads(account, needed)
		}
	})
}

func TestALinkReadsScriptsAndStartFiles(t *testing.T) {
	p := newProject(t, gnu, files{"main.c": "int main(void) {}", "f.c": "int f;", "lib/libs.so": "INPUT(libreal.a)"})
	p.build("CC -c f.c")
	p.build("ar qc lib/libreal.a f.o")
	account := p.build("CC -fopenmp main.c -Lnew -Llib -ls -Lafter")
	wantReason(t, "the link", account.Uncacheable, "")
	p.wantReads(account, "lib/libs.so", "lib/libreal.a")
	p.wantReadsNamed(account, "crti.o", "libc.so.6", "libgomp.spec")
	if !p.lists(account.Absent, "new/libreal.a") || p.lists(account.Absent, "after/libs.so") {
		t.Errorf("the absent paths are %q", account.Absent)
	}
}
