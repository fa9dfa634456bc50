package ninja_test

import (
	"testing"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/frontend/ninja"
)

// checkGraph checks what the scheduler takes for granted.
func checkGraph(t *testing.T, g *graph.Graph) {
	for id := range graph.StepID(g.NumSteps()) {
		for _, output := range g.Outputs(id) {
			if g.Producer(output) != id {
				t.Errorf("%s has another producer", lists(g, id))
			}
		}
		if recipe, err := g.Recipes.Recipe(id); err == nil && recipe.Hash() != g.Traits(id).CommandHash {
			t.Errorf("the hash of %s is not that of %+v", lists(g, id), recipe)
		}
	}
	for id := range graph.FileID(g.NumFiles()) {
		path := g.Path(id)
		if found, _ := g.Lookup(path); found != id || path == "" || graph.Canonical(path) != path {
			t.Errorf("file %d is %q, which is file %d", id, path, found)
		}
	}
}

func FuzzManifest(f *testing.F) {
	for _, text := range append(badManifests, everything, dyndepManifest, "x = 1\nsubninja inner\ninclude inner\n") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if g, err := ninja.ParseTexts(map[string]string{"build.ninja": text, "inner": "x = $x$x\nbuild $x: phony\n"}); err == nil {
			checkGraph(t, g)
		}
	})
}

func FuzzDyndep(f *testing.F) {
	for _, text := range append(badDyndeps, goodDyndep) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		g, err := ninja.ParseTexts(map[string]string{"build.ninja": dyndepManifest})
		if err != nil {
			t.Fatal(err)
		}
		if ninja.ApplyDyndep(g, g.Traits(0).Dyndep, text) == nil {
			checkGraph(t, g)
		}
	})
}
