package ninja_test

import (
	"strings"
	"testing"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/frontend/ninja"
)

const (
	dyndepManifest = ruleR + "build out: r in | header || dd\n  dyndep = dd\nbuild other: r\n"
	dyndepHead     = "ninja_dyndep_version = 1\n"
	goodDyndep     = dyndepHead + "build out | ./out.mod: dyndep | used$ 1.mod\n  restat = 1\n"
)

func loadDyndep(t testing.TB, text string) (*graph.Graph, error) {
	write(t, "dd", text)
	g := load(t, ninja.Options{})
	return g, ninja.LoadDyndep(g, g.Traits(0).Dyndep)
}

func TestDyndepExtendsItsSteps(t *testing.T) {
	inFolder(t, "build.ninja", dyndepManifest)
	for _, text := range []string{goodDyndep, "\xef\xbb\xbf" + strings.ReplaceAll(strings.TrimSpace(goodDyndep), "\n", "\r\n")} {
		g, err := loadDyndep(t, text)
		if err != nil {
			t.Fatal(err)
		}
		module, _ := g.Lookup("out.mod")
		if got := lists(g, 0); got != "out|out.mod:in|header used 1.mod||dd|@" || !g.Traits(0).Restat || g.Producer(module) != 0 {
			t.Errorf("got %s with %+v", got, *g.Traits(0))
		}
	}
}

var badDyndeps = []string{
	"\n", "build out: dyndep\n", "x = 1\n", "ninja_dyndep_version = 1.1\n", "\t\n", dyndepHead, dyndepHead + dyndepHead,
	dyndepHead + "rule r\n", dyndepHead + "build\n", dyndepHead + "build $x: dyndep\n", dyndepHead + "build in: dyndep\n",
	dyndepHead + "build out more: dyndep\n", dyndepHead + "build out\n", dyndepHead + "build out: r\n",
	dyndepHead + "build out: dyndep in\n", dyndepHead + "build out: dyndep || in\n", dyndepHead + "build out: dyndep | $x\n",
	dyndepHead + "build out: dyndep\n  x = 1\n", dyndepHead + "build out | other: dyndep\n", dyndepHead + "build out | a a: dyndep\n",
	goodDyndep + "  restat = 1\n", goodDyndep + "build out: dyndep\n", goodDyndep + "build other: dyndep\n",
}

func TestDyndepErrorsMatchNinja(t *testing.T) {
	run := reference(t)
	inFolder(t, "build.ninja", dyndepManifest, "in", "", "header", "")
	for _, text := range badDyndeps {
		_, err := loadDyndep(t, text)
		if got, want := asNinjaReports(err), run("-n", "out"); got != want {
			t.Errorf("%q:\ngot  %q\nwant %q", text, got, want)
		}
	}
}
