package ninja_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/frontend/ninja"
)

// inFolder moves to a new folder with files, given as a name and then a content.
func inFolder(t testing.TB, namesAndContents ...string) {
	t.Chdir(t.TempDir())
	write(t, namesAndContents...)
}

func write(t testing.TB, namesAndContents ...string) {
	t.Helper()
	for i := 0; i < len(namesAndContents); i += 2 {
		name := namesAndContents[i]
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(namesAndContents[i+1]), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func load(t testing.TB, options ninja.Options) *graph.Graph {
	t.Helper()
	g, err := ninja.Load("build.ninja", options)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// lists shows a step's files in the syntax of a build statement, signs and all.
func lists(g *graph.Graph, id graph.StepID) string {
	show := func(files []graph.FileID) string { return strings.Join(g.Paths(files), " ") }
	return fmt.Sprintf("%s|%s:%s|%s||%s|@%s",
		show(g.ExplicitOutputs(id)), show(g.Outputs(id)[len(g.ExplicitOutputs(id)):]),
		show(g.ExplicitInputs(id)), show(g.Dependencies(id)[len(g.ExplicitInputs(id)):]),
		show(g.OrderOnlyInputs(id)), show(g.Validations(id)))
}

// dump shows everything that a graph holds.
func dump(g *graph.Graph) []string {
	lines := []string{fmt.Sprint(g.StateDir, g.Pools, g.Paths(g.Defaults), g.Recipes.(graph.Rules).Rules())}
	for id := range graph.StepID(g.NumSteps()) {
		recipe, err := g.Recipes.Recipe(id)
		lines = append(lines, fmt.Sprint(lists(g, id), *g.Traits(id), recipe, err))
	}
	return lines
}

const everything = `# A comment.
builddir = state
flags = -O1
pool link
  depth = 2
rule cc
  command = cc $flags @$rspfile $
      -o $out
  description = CC $in
  depfile = $out.d
  deps = gcc
  rspfile = $out.rsp
  rspfile_content = $in_newline
  msvc_deps_prefix = Hinweis:
  restat = 1
  pool = link
build ./x/../a.o | a.map: cc a.c b.c | a.h || $name.dd |@ check
  name = mods
  # Between variables.
  dyndep = mods.dd
  saggar_hermetic = 1
  generator = 1
build all: phony a.o
default all
flags = $flags -g
`

func TestEveryPartOfAStep(t *testing.T) {
	inFolder(t, "build.ninja", everything)
	g := load(t, ninja.Options{})
	if got, want := lists(g, 0), "a.o|a.map:a.c b.c|a.h||mods.dd|@check"; got != want {
		t.Errorf("files: got %s, want %s", got, want)
	}
	recipe, err := g.Recipes.Recipe(0)
	if err != nil {
		t.Fatal(err)
	}
	dyndep, _ := g.Lookup("mods.dd")
	got := []any{recipe, *g.Traits(0), g.Traits(1).Phony, g.StateDir, g.Pools[2], g.Paths(g.Defaults)}
	want := []any{
		graph.Recipe{
			Rule: "cc", Command: "cc -O1 -g @a.o.rsp -o a.o", Description: "CC a.c b.c", Depfile: "a.o.d",
			IncludePrefix: "Hinweis:", ResponseFile: "a.o.rsp", ResponseContent: "a.c\nb.c",
		},
		graph.Traits{
			CommandHash: recipe.Hash(), Pool: 2, Dyndep: dyndep, Deps: graph.GCCDeps,
			HasDepfile: true, Restat: true, Generator: true, Hermetic: true,
		},
		true, "state", graph.Pool{Name: "link", Depth: 2}, []string{"all"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	inFolder(t, "build.ninja", everything)
	want := dump(load(t, ninja.Options{}))
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(everything, "\n", "\r\n"),
		"BOM":              "\xef\xbb\xbf" + everything,
		"no final newline": strings.TrimSuffix(everything, "\n"),
		"comment last":     everything + "# caf\xe9",
	} {
		write(t, "build.ninja", text)
		if diff := cmp.Diff(want, dump(load(t, ninja.Options{}))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAdditionsToTheLanguage(t *testing.T) {
	inFolder(t, "build.ninja", `ninja_required_version = 1.14
rule r
  command = a$^b
  saggar_hermetic = 1
build on: r
build off: r
  saggar_hermetic = 0
`)
	g := load(t, ninja.Options{})
	on, _ := g.Recipes.Recipe(0)
	if on.Command != "a\nb" || !g.Traits(0).Hermetic || g.Traits(1).Hermetic {
		t.Errorf("got %+v, %+v and %+v", on, g.Traits(0), g.Traits(1))
	}
}

func TestFaultsOfOneStepWaitForItsRecipe(t *testing.T) {
	multiplying := "rule r\n"
	names := []string{"command", "description", "rspfile", "rspfile_content", "depfile", "none"}
	for i, name := range names[1:] {
		multiplying += "  " + names[i] + " = " + strings.Repeat("$"+name, 100) + "\n"
	}
	for rule, want := range map[string]string{
		"rule r\n  command = $description\n  description = $command\n": "cycle in rule variables: description -> command -> description",
		"rule r\n  command = c\n  deps = gnu\n":                        "unknown deps type 'gnu'",
		multiplying:                                                    "the step that makes 'a': a value refers to variables more than the limit of 1048576 times",
	} {
		inFolder(t, "build.ninja", rule+"build a: r\n")
		g := load(t, ninja.Options{})
		if _, err := g.Recipes.Recipe(0); err == nil || err.Error() != want || g.Traits(0).CommandHash != 0 {
			t.Errorf("got %v and hash %x, want %s", err, g.Traits(0).CommandHash, want)
		}
	}
}

func TestPhonyCycle(t *testing.T) {
	inFolder(t, "build.ninja", "build a: phony a b || a c\n")
	var warnings []string
	g := load(t, ninja.Options{Warn: func(message string) { warnings = append(warnings, message) }})
	if got := lists(g, 0); got != "a|:b|||c|@" || len(warnings) != 1 {
		t.Errorf("got %s with warnings %q", got, warnings)
	}
	if got := lists(load(t, ninja.Options{PhonyCycleIsError: true}), 0); got != "a|:a b|||a c|@" {
		t.Errorf("as an error: got %s", got)
	}
}

func TestRefusals(t *testing.T) {
	numbered := func(n int, format string) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, format, i, i+1)
		}
		return text.String()
	}
	chain := func(n int, format string) []string {
		files := []string{"build.ninja", "include 0\n", fmt.Sprint(n), ""}
		for i := range n {
			files = append(files, fmt.Sprint(i), fmt.Sprintf(format, i+1))
		}
		return files
	}
	megabyte := "a = x\n" + strings.Repeat("a = $a$a\n", 20)
	for want, files := range map[string][]string{
		"loading 'build.ninja': ":                                               nil,
		"build.ninja:1: the file is in UTF-16":                                  {"build.ninja", "\xff\xfer\x00"},
		"build.ninja:1: using $^ escape requires":                               {"build.ninja", "a = $^\n"},
		"ninja version (1.13.2) incompatible":                                   {"build.ninja", "ninja_required_version = 1.15\n"},
		"b:1: './build.ninja' includes itself: build.ninja -> b -> build.ninja": {"build.ninja", "include b\n", "b", "subninja ./build.ninja\n"},
		"199:1: files are included deeper than the limit of 200":                chain(300, "include %d\n"),
		"files are included again more than the limit of 100000 times":          chain(40, "include %d\ninclude %[1]d\n"),
		"build.ninja:28: a value expands to more than the limit of 64M":         {"build.ninja", "a = x\n" + strings.Repeat("a = $a$a\n", 99)},
		"variables and includes expand to more than the limit of 256M plus 256": {"build.ninja", megabyte + numbered(1000, "v%d.%d = $a\n")},
		"build.ninja: commands expand to more than the limit of 2G":             {"build.ninja", megabyte + "rule r\n command = $a\n" + numbered(5000, "build %d: r %d\n")},
	} {
		inFolder(t, files...)
		if _, err := ninja.Load("build.ninja", ninja.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
