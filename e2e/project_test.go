package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

// cProject is a C project whose build.ninja puts every output under out/, and
// searches the folder shadow/ before its own include folders.
type cProject struct {
	*rand.Rand
	t   *testing.T
	dir string
	env []string
	// program is the Saggar that builds it.
	program string
}

// rounds scales the long-running tests: SAGGAR_TEST_LONG=1 runs their full form.
func rounds(short, long int) int {
	if os.Getenv("SAGGAR_TEST_LONG") != "" {
		return long
	}
	return short
}

// newCProject copies the project that SAGGAR_TEST_PROJECT names, or else writes one.
func newCProject(t *testing.T, seed uint64, home string, env ...string) *cProject {
	p := &cProject{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, dir: t.TempDir(), program: filepath.Join(bin(), "saggar")}
	p.env = append([]string{"PATH=/usr/bin:/bin", "SAGGAR_HOME=" + home, "TMPDIR=" + t.TempDir()}, env...)
	if source := os.Getenv("SAGGAR_TEST_PROJECT"); source != "" {
		check(t, os.CopyFS(p.dir, os.DirFS(source)))
		return p
	}
	const units = 4
	manifest := `rule cc
  command = gcc -O1 -Ishadow -Iinclude -isystem system -MMD -MF $out.d -c $in -o $out
  depfile = $out.d
  deps = gcc
rule ar
  command = rm -f $out && ar rcs $out $in
rule link
  command = gcc $in -Lout -lunits -o $out
build out/main.o: cc src/main.c
build out/app: link out/main.o | out/libunits.a
`
	archive, main := "build out/libunits.a: ar", ""
	for i := range units {
		n := strconv.Itoa(i)
		p.write("system/base"+n+".h", "#pragma once\nenum { base"+n+" = 1"+n+" };\n")
		p.write("include/unit"+n+".h", "#pragma once\n#include <base"+n+".h>\nint unit"+n+"(void);\n")
		other := strconv.Itoa((i + 1) % units)
		p.write("src/unit"+n+".c", `#include "unit`+n+".h\"\n#include <unit"+other+".h>\nint unit"+n+"(void) { return base"+n+" * base"+other+"; }\n")
		manifest += "build out/unit" + n + ".o: cc src/unit" + n + ".c\n"
		archive += " out/unit" + n + ".o"
		main += " + unit" + n + "()"
	}
	p.write("src/main.c", "#include <unit0.h>\n#include <unit1.h>\n#include <unit2.h>\n#include <unit3.h>\nint main(void) { return 0"+main+"; }\n")
	p.write("build.ninja", manifest+archive+"\n")
	return p
}

func (p *cProject) write(name, content string) {
	path := filepath.Join(p.dir, name)
	check(p.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(p.t, os.WriteFile(path, []byte(content), 0o644))
}

// filesUnder lists the regular files below dir whose names end in suffix.
func filesUnder(dir, suffix string) []string {
	var paths []string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.HasSuffix(path, suffix) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// pick returns one of the project's files, or "".
func (p *cProject) pick(folder, suffix string) string {
	paths := filesUnder(filepath.Join(p.dir, folder), suffix)
	if len(paths) == 0 {
		return ""
	}
	return paths[p.IntN(len(paths))]
}

// mark returns a file's content with a definition that shows in every object
// that reads it. A file that has one gets another of the same length, from few
// enough that old states come back, and with them cache hits.
func (p *cProject) mark(path string) []byte {
	content, err := os.ReadFile(path)
	check(p.t, err)
	const start = "\n#ifndef SAGGAR_MARK_"
	content, _, _ = bytes.Cut(content, []byte(start))
	name := fmt.Sprintf("%x", filepath.Base(path))
	return fmt.Appendf(content, start+"%[1]s\n#define SAGGAR_MARK_%[1]s\n__attribute__((used)) static const int mark_%[1]s = %d;\n#endif\n", name, p.IntN(3))
}

func (p *cProject) command(args ...string) *exec.Cmd {
	cmd := exec.Command(p.program, args...)
	cmd.Dir, cmd.Env = p.dir, p.env
	return cmd
}

func (p *cProject) saggar(args ...string) string {
	p.t.Helper()
	output, err := p.command(args...).CombinedOutput()
	if err != nil {
		p.t.Fatalf("saggar %v: %v\n%s", args, err, output)
	}
	return string(output)
}

// outputsOf returns the content of each output, by name.
func outputsOf(t *testing.T, dir string) map[string]string {
	outputs := map[string]string{}
	for _, path := range filesUnder(filepath.Join(dir, "out"), "") {
		// Killed tools leave their temporary files, as they do under ninja.
		if name := filepath.Base(path); name == "app" || strings.HasSuffix(name, ".o") || strings.HasSuffix(name, ".a") {
			content, err := os.ReadFile(path)
			check(t, err)
			outputs[path[len(dir):]] = string(content)
		}
	}
	return outputs
}

// cleanBuild returns what real ninja makes of the project's sources.
func (p *cProject) cleanBuild() map[string]string {
	dir := p.t.TempDir()
	check(p.t, os.CopyFS(dir, os.DirFS(p.dir)))
	for _, name := range []string{"out", ".ninja_log", ".ninja_deps"} {
		check(p.t, os.RemoveAll(filepath.Join(dir, name)))
	}
	ninja := exec.Command(testtool.Need(p.t, "ninja"), "-C", dir)
	ninja.Env = p.env
	if output, err := ninja.CombinedOutput(); err != nil {
		p.t.Fatalf("ninja: %v\n%s", err, output)
	}
	return outputsOf(p.t, dir)
}

// mustBuild builds, and checks every output.
func (p *cProject) mustBuild(want map[string]string, after string) {
	p.t.Helper()
	log := p.saggar("ninja", "-d", "explain")
	got := outputsOf(p.t, p.dir)
	for name := range want {
		if got[name] != want[name] {
			p.t.Fatalf("after %s, %s differs from a clean build's\n%s", after, name, log)
		}
	}
	if len(want) == 0 || len(got) != len(want) {
		p.t.Fatalf("after %s there are %d outputs, want %d", after, len(got), len(want))
	}
}
