package ninja_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/frontend/ninja"
)

// reference returns a function that runs the real ninja, and gives its output.
func reference(t *testing.T) func(args ...string) string {
	path := testtool.Need(t, "ninja")
	run := func(args ...string) string {
		output, _ := exec.Command(path, args...).CombinedOutput()
		return string(output)
	}
	version := strings.TrimSpace(run("--version"))
	if !strings.HasPrefix(version, "1.13.") {
		testtool.Missing(t, "ninja 1.13")
	}
	return func(args ...string) string { return strings.ReplaceAll(run(args...), version, ninja.Version) }
}

func asNinjaReports(err error) string {
	if ninja.IsFatal(err) {
		return fmt.Sprintf("ninja: fatal: %v\n", err)
	}
	return fmt.Sprintf("ninja: error: %v\n", err)
}

// commands is what `ninja -t commands -s` prints for the output of every step.
func commands() (text string, targets []string) {
	g, err := ninja.Load("build.ninja", ninja.Options{Warn: func(message string) { text += "ninja: warning: " + message + "\n" }})
	if err != nil {
		return text + asNinjaReports(err), nil
	}
	for id := range graph.StepID(g.NumSteps()) {
		targets = append(targets, g.FirstOutput(id))
		if recipe, _ := g.Recipes.Recipe(id); !g.Traits(id).Phony {
			text += recipe.Command + "\n"
		}
	}
	return text, targets
}

const ruleR = "rule r\n  command = c\n"

var badManifests = []string{
	"x\n", "x 3\n", "x = $\n", "x = a$\n b$\n $\n", "x = $(y)\n", "x = ${y\n", "x = ${}\n", "\tx = 1\n",
	"  x = 1\n", "= 1\n", "|| a\n", "%\n", "x = " + strings.Repeat("y", 80) + "$!\n", "x = $!" + strings.Repeat("y", 80) + "\n",
	"rule\n", "rule r s\n", "rule r\n", "rule r\n  command =\n", "rule r\n  other = 1\n", "rule r\n  && = 1\n", ruleR + ruleR,
	ruleR + "  rspfile = a\n", "rule phony\n  command = c\n", "rule r\n\tcommand = c\n", ruleR + "  \n  depfile = d\n",
	"build\n", "build a\n", "build a:\n", "build a: none\n", "build a:: phony\n", "build a: phony || b | c\n", "build a: phony : b\n",
	"build $x: phony\n", "build a: phony $x\n", "build a a: phony\n", "build a: phony\nbuild ./a: phony\n\n",
	"build a: phony\n  pool = p\n", "build a: phony b\n  dyndep = c\n", "build a: phony\n  x\n", "build a: phony |@ |@ b\n",
	ruleR + "  pool = $description\n  description = $pool\nbuild a: r\n",
	"pool\n", "pool p\n", "pool console\n", "pool p\n  depth = -1\n", "pool p\n  size = 1\n",
	"default\n", "default a\n", "default $x\n", "build a: phony\ndefault a: b\n",
	"include none\n", "subninja none\n", "include\n", "ninja_required_version = 2.0\n", "ninja_required_version = 0.9\n:\n",
}

func TestErrorsMatchNinja(t *testing.T) {
	run := reference(t)
	inFolder(t)
	for _, text := range badManifests {
		write(t, "build.ninja", text)
		got, _ := commands()
		if want := run("-t", "commands"); got != want || want == "" {
			t.Errorf("%q:\ngot  %q\nwant %q", text, got, want)
		}
	}
}

// manifests makes files that exercise scopes, escapes and quoting. Some are wrong.
func manifests(prefix string, mayInclude bool) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "") }
		some := func(most int, one func() string) (text string) {
			for range rapid.IntRange(0, most).Draw(t, "") {
				text += one()
			}
			return text
		}
		value := func() string {
			return some(4, func() string {
				return pick("$x", "${y}", "$y.z", "${y.z}", "$in", "$out", "$in_newline", "$depfile", "$rspfile",
					"v", "w ", "$$", "$ ", "$:", ":|#", "$\n  ", "\t", "\xe9")
			}) + "\n"
		}
		path := func() string {
			return pick(" ", "  ", " $\n  ") + "p" + some(3, func() string { return pick("/", "/..", "/.", "q", "$ ", "'", "$x", "\"", "\xe9", "+") })
		}
		binding := func() string {
			return pick("x", "y", "y.z", "depfile", "rspfile", "command") + pick("=", " = ") + value()
		}
		text, steps, hasRule := "", 0, false
		for range rapid.IntRange(1, 10).Draw(t, "") {
			switch kind := pick("rule", "build", "build", "variable", "variable", "other"); {
			case kind == "rule" && !hasRule:
				hasRule = true
				text += "rule r\n  command = c" + value() + pick("", "  depfile = d$x$out\n", " rspfile = $out\n rspfile_content = $in\n")
			case kind == "build" && (hasRule || !mayInclude):
				steps++
				text += fmt.Sprintf("build%s/%s%d%s: r", path(), prefix, steps, pick("", fmt.Sprint(" | i", prefix, steps))) +
					some(2, path) + pick("", " |"+path()) + pick("", "||"+path()) + "\n" + some(2, func() string { return "  " + binding() })
			case kind == "variable":
				text += binding()
			case hasRule && mayInclude && !strings.Contains(text, "inner"):
				text += pick("subninja", "subninja", "include") + " inner\n"
			default:
				text += pick("\n", "  # comment\n", "   \n")
			}
		}
		return text
	})
}

func TestRandomManifestsMatchNinja(t *testing.T) {
	run := reference(t)
	inFolder(t)
	rapid.Check(t, func(r *rapid.T) {
		write(t, "build.ninja", manifests("a", true).Draw(r, "outer"), "inner", manifests("b", false).Draw(r, "inner"))
		got, targets := commands()
		if want := run(append([]string{"-t", "commands", "-s", "--"}, targets...)...); got != want {
			r.Fatalf("got  %q\nwant %q", got, want)
		}
	})
}

func TestCommandHashesMatchNinjasLog(t *testing.T) {
	run := reference(t)
	// The hash takes a different path for most lengths up to three blocks.
	text := "rule r\n  command = $text\nrule rsp\n  command = :\n  rspfile = rsp\n  rspfile_content = $text\n" +
		"build full: rsp\n  text = a b\nbuild empty: rsp\n"
	for length := range 150 {
		text += fmt.Sprintf("build %d: r\n  text = #%s\n", length, strings.Repeat("abcdefg\xe9", 20)[:length])
	}
	inFolder(t, "build.ninja", text)
	output := run("-j1")
	log, err := os.ReadFile(".ninja_log")
	if err != nil {
		t.Fatal(err, output)
	}
	g := load(t, ninja.Options{})
	for id := range graph.StepID(g.NumSteps()) {
		hash := g.Traits(id).CommandHash
		recipe, _ := g.Recipes.Recipe(id)
		if !strings.Contains(string(log), fmt.Sprintf("\t%s\t%x\n", g.FirstOutput(id), hash)) || recipe.Hash() != hash {
			t.Errorf("%s: %x is not in the log, or is not the recipe's %x", g.FirstOutput(id), hash, recipe.Hash())
		}
	}
}
