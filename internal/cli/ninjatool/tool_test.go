package ninjatool_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/cli/ninjatool"
	"github.com/saggar-build/saggar/internal/frontend/ninja"
)

const manifest = `rule cc
  command = echo "$out: $in gen.h src.h" > $out.d && touch $out
  description = CC $out
  depfile = $out.d
  deps = gcc
rule plain
  command = echo "$out: gen.h" > $out.d && touch $out
  depfile = $out.d
rule touch
  command = touch $out $extra
rule link
  command = : $lead$out.rsp "é\	" && touch $out
  rspfile = $out.rsp
  rspfile_content = $in_newline
rule scan
  command = printf 'ninja_dyndep_version = 1\nbuild m.o | m.mod: dyndep | src.h\n' > $out
build gen.h: touch
build config: touch
  generator = 1
build a.o: cc a.c || gen.h
build b.o: cc b$ c.c | src.h |@ lint
build c.o: plain a.c
build lint: touch a.c
build m.dd: scan
build m.o: touch a.c || m.dd
  dyndep = m.dd
  extra = m.mod
build objects: phony a.o b.o
build app | app.map: link a.o b.o | objects m.o
  lead = @
  command = : @app.rsp && touch app app.map
build lib: link c.o a.o
  lead = --option-file=
build lib2: link c.o
  lead = -f $nothing
subninja sub.ninja
`

// outcome is all that a tool does.
type outcome struct {
	Code           int
	Stdout, Stderr string
	Files          []string
}

func runOurs(t *testing.T, line string) outcome {
	var stdout, stderr bytes.Buffer
	before, after, _ := strings.Cut(line, "-t ")
	words := strings.Fields(after)
	code, err := ninjatool.Run(words[0], words[1:], ninjatool.Config{
		Load:       func() (*graph.Graph, error) { return ninja.Load("build.ninja", ninja.Options{}) },
		LoadDyndep: ninja.LoadDyndep, Stdout: &stdout, Stderr: &stderr,
		DryRun: strings.Contains(before, "-n"), Verbose: strings.Contains(before, "-v"),
	})
	check(t, err)
	return newOutcome(t, code, stdout.String(), stderr.String())
}

func runNinja(t *testing.T, line string) outcome {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(testtool.Need(t, "ninja"), strings.Fields(line)...)
	cmd.Stdout, cmd.Stderr, cmd.Env = &stdout, &stderr, append(os.Environ(), "LC_ALL=C")
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return newOutcome(t, cmd.ProcessState.ExitCode(), stdout.String(), stderr.String())
}

func newOutcome(t *testing.T, code int, stdout, stderr string) outcome {
	// The nodes of a drawing are numbered in the order in which they appear.
	var nodes []string
	stdout = regexp.MustCompile(`0x[0-9a-f]+`).ReplaceAllStringFunc(stdout, func(node string) string {
		if !slices.Contains(nodes, node) {
			nodes = append(nodes, node)
		}
		return fmt.Sprint(slices.Index(nodes, node))
	})
	files, err := filepath.Glob("*")
	check(t, err)
	return outcome{code, stdout, stderr, files}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFiles(t *testing.T, files map[string]string) {
	for name, content := range files {
		check(t, os.WriteFile(name, []byte(content), 0o666))
	}
}

// buildWithNinja has ninja build the manifest in a new folder, and then drops a
// step from it. The function that it returns restores that state.
func buildWithNinja(t *testing.T) (restore func()) {
	t.Chdir(t.TempDir())
	sub := "rule inner\n  command = touch $out\nbuild caf\xe9: inner a.c\n"
	writeFiles(t, map[string]string{
		"build.ninja": manifest, "sub.ninja": sub + "build dead: inner\n", "a.c": "", "b c.c": "", "src.h": "",
	})
	if version := runNinja(t, "--version").Stdout; !strings.HasPrefix(version, "1.13.") {
		testtool.Missing(t, "ninja 1.13")
	}
	if built := runNinja(t, "-j1 -d keeprsp"); built.Code != 0 {
		t.Fatal(built)
	}
	writeFiles(t, map[string]string{"sub.ninja": sub})
	check(t, os.Chtimes("b.o", time.Time{}, time.Now().Add(time.Hour)))
	contents, infos := map[string]string{}, map[string]fs.FileInfo{}
	for _, name := range newOutcome(t, 0, "", "").Files {
		content, err := os.ReadFile(name)
		check(t, err)
		contents[name] = string(content)
		infos[name], err = os.Stat(name)
		check(t, err)
	}
	return func() {
		writeFiles(t, contents)
		for name, info := range infos {
			check(t, os.Chtimes(name, time.Time{}, info.ModTime()))
		}
	}
}

func TestToolsMatchNinja(t *testing.T) {
	restore := buildWithNinja(t)
	for line := range strings.SplitSeq(`-t claen; -t nothing-like-it
		-t clean; -v -t clean -g; -n -t clean; -v -t clean app lib nope; -t clean ./a.o a.c
		-v -t clean -r cc link inner; -t clean -r; -t clean -h; -t clean -z; -v -t cleandead; -n -t cleandead
		-t commands; -t commands app -s a.c app.map; -t commands a.c^; -t commands ap; -t commands clean; -t commands -h
		-t compdb; -t compdb -x link none cc; -t compdb none; -t compdb -h
		-t compdb-targets -x app lib; -t compdb-targets; -t compdb-targets a.c; -t compdb-targets nothing-like-it
		-t deps; -t deps b.o c.o; -t deps ap; -t missingdeps; -t missingdeps a.o
		-t graph; -t graph lib; -t graph help
		-t inputs; -t inputs -d0 app; -t inputs app --no-shell-escape; -t inputs --help; -t inputs --nope
		-t multi-inputs app lib; -t multi-inputs -0 --delimiter=: lib; -t multi-inputs -d, app; -t multi-inputs -h
		-t query; -t query app b.o lint a.c m.o m.mod; -t query src.h^ gen.h^; -t query lib^; -t query ap
		-t rules; -t rules -d; -t rules -h
		-t targets; -t targets all; -t targets rule; -t targets rule link; -t targets depth 2; -t targets depth 0
		-t targets depth; -t targets rul; -t recompact; -t restat b.o`, "\n") {
		for line := range strings.SplitSeq(strings.TrimSpace(line), "; ") {
			restore()
			want := runNinja(t, line)
			restore()
			if diff := cmp.Diff(want, runOurs(t, line)); diff != "" {
				t.Errorf("ninja %s:\n%s", line, diff)
			}
		}
	}
}

func TestToolsThatRewriteTheLogMatchNinja(t *testing.T) {
	restore := buildWithNinja(t)
	logAfter := func(run func(*testing.T, string) outcome, line string) []string {
		restore()
		check(t, os.Remove("dead"))
		run(t, line)
		log, err := os.ReadFile(".ninja_log")
		check(t, err)
		return slices.Sorted(strings.Lines(string(log)))
	}
	untouched := logAfter(runNinja, "--version")
	for _, line := range []string{"-t restat", "-t restat b.o", "-t recompact"} {
		want := logAfter(runNinja, line)
		if diff := cmp.Diff(want, logAfter(runOurs, line)); diff != "" || slices.Equal(want, untouched) {
			t.Errorf("ninja %s changed nothing, or:\n%s", line, diff)
		}
	}
}

func TestWhereToolsDifferFromNinja(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFiles(t, map[string]string{"source.h": "", "build.ninja": `rule r
  command = r
build source.h: phony
build top: r a "quoted"
build a: r b
build b: r a
`})
	for line, want := range map[string]string{
		"-t list":            "multi-inputs  print one",
		"-t browse":          "ninja: fatal: browse tool is not available",
		"-t clean -r phony":  "Cleaning... 0 files.\n",
		"-t clean top":       "Cleaning... 0 files.\n",
		"-t targets depth 0": "ninja: error: dependency cycle: a -> b -> a\n",
		"-t missingdeps":     "Processed 4 nodes.\n",
		"-t graph top":       `[label="\"quoted\""]`,
	} {
		if got := runOurs(t, line); !strings.Contains(got.Stdout+got.Stderr, want) || !slices.Contains(got.Files, "source.h") {
			t.Errorf("ninja %s: got %+v, want %q", line, got, want)
		}
	}
}

type recipeList []graph.Recipe

func (r recipeList) Recipe(id graph.StepID) (graph.Recipe, error) { return r[id], nil }

func TestRulesOfAFrontEndThatDeclaresNone(t *testing.T) {
	g := graph.New()
	g.Recipes = recipeList{{Rule: "link"}, {Rule: "compile"}, {Rule: "compile"}}
	for _, output := range []string{"app", "a.o", "b.o"} {
		_, err := g.AddStep(graph.Spec{Outputs: []graph.FileID{g.Intern(output)}})
		check(t, err)
	}
	var out bytes.Buffer
	_, err := ninjatool.Run("rules", nil, ninjatool.Config{Load: func() (*graph.Graph, error) { return g, nil }, Stdout: &out})
	if err != nil || out.String() != "compile\nlink\n" {
		t.Errorf("got %q, error %v", &out, err)
	}
}
