package ninja_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/frontend/ninja"
)

const storePath = "state/.saggar_graph"

var storing = ninja.Options{Store: true}

// inLargeFolder has a manifest that is worth storing, and old enough for it.
func inLargeFolder(t *testing.T) {
	padding := strings.Repeat("# "+strings.Repeat("-", 1000)+"\n", 200)
	inFolder(t, "build.ninja", everything+padding+"include inner\nbuild self: phony self\n", "inner", "flags = -O2\n")
	settle("inner")
}

func settle(path string) {
	for !files.Lstat(path).SettledBy(time.Now()) {
		time.Sleep(5 * time.Millisecond)
	}
}

// loadAndTell also reports whether the manifest was parsed, and so stored anew.
func loadAndTell(t *testing.T, options ninja.Options) (lines []string, parsed bool) {
	before := files.Lstat(storePath)
	var warnings []string
	options.Warn = func(message string) { warnings = append(warnings, message) }
	lines = dump(load(t, options))
	return append(lines, warnings...), files.Lstat(storePath) != before
}

func TestStoredGraphIsTheParsedOne(t *testing.T) {
	inLargeFolder(t)
	want, wrote := loadAndTell(t, ninja.Options{})
	if wrote {
		t.Error("stored without leave")
	}
	for _, first := range []bool{true, false} {
		if got, parsed := loadAndTell(t, storing); !slices.Equal(got, want) || parsed != first {
			t.Errorf("parsed is %v, and the graph is\n%q, want\n%q", parsed, got, want)
		}
	}
	if got, _ := loadAndTell(t, ninja.Options{PhonyCycleIsError: true}); slices.Equal(got, want) {
		t.Error("the stored graph served other options")
	}
}

func TestStoredGraphGrowsInMemoryOnly(t *testing.T) {
	inLargeFolder(t)
	want := dump(load(t, storing))
	write(t, "mods.dd", "ninja_dyndep_version = 1\nbuild a.o | check: dyndep | new.mod\n")
	g := load(t, storing)
	for i := range 1000 {
		g.Intern(fmt.Sprint("header", i))
	}
	if err := ninja.LoadDyndep(g, g.Traits(0).Dyndep); err != nil {
		t.Fatal(err)
	}
	if got := lists(g, 0); got != "a.o|a.map check:a.c b.c|a.h new.mod||mods.dd|@check" {
		t.Errorf("got %s", got)
	}
	checkGraph(t, g)
	if got := dump(load(t, storing)); !slices.Equal(got, want) {
		t.Errorf("the next load gave %q", got)
	}
}

func TestEveryEditIsSeen(t *testing.T) {
	inLargeFolder(t)
	load(t, storing)
	// The edits keep the size and the time, and most fall within one clock tick.
	then := time.Now().Add(-time.Hour)
	for i := range 40 {
		flag := fmt.Sprintf("-O%d", i%10)
		write(t, "inner", "flags = "+flag+"\n")
		if err := os.Chtimes("inner", then, then); err != nil {
			t.Fatal(err)
		}
		if i%10 == 0 {
			settle("inner")
		}
		if recipe, _ := load(t, storing).Recipes.Recipe(0); !strings.Contains(recipe.Command, flag) {
			t.Fatalf("after edit %d the command is %s", i, recipe.Command)
		}
	}
}

func TestEditBehindALinkIsSeen(t *testing.T) {
	inLargeFolder(t)
	if os.Rename("inner", "real") != nil || os.Symlink("real", "inner") != nil {
		t.Skip("no symbolic links")
	}
	settle("inner")
	if _, parsed := loadAndTell(t, storing); !parsed {
		t.Fatal("not stored")
	}
	write(t, "real", "flags = -O3\n")
	if recipe, _ := load(t, storing).Recipes.Recipe(0); !strings.Contains(recipe.Command, "-O3") {
		t.Errorf("the command is %s", recipe.Command)
	}
}

func TestDamagedStoreCostsOnlyTime(t *testing.T) {
	inLargeFolder(t)
	want := dump(load(t, storing))
	intact, err := os.ReadFile(storePath)
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(r *rapid.T) {
		data := slices.Clone(intact)
		at := int(rapid.Uint32().Draw(r, "at")*2654435761) % len(data)
		switch rapid.SampledFrom([]string{"flip", "zero", "cut", "index"}).Draw(r, "damage") {
		case "flip":
			data[at] ^= 0x10
		case "zero":
			clear(data[at:min(at+512, len(data))])
		case "cut":
			data = data[:at]
		case "index":
			data[len(data)-1-at%64] ^= 0x08
		}
		if err := os.Remove(storePath); err != nil {
			r.Fatal(err)
		}
		write(t, storePath, string(data))
		if got := dump(load(t, storing)); !slices.Equal(got, want) {
			r.Fatalf("got %q", got)
		}
		if _, parsed := loadAndTell(t, storing); parsed {
			r.Fatal("the store was not repaired")
		}
	})
}

func TestUnwritableStoreIsHarmless(t *testing.T) {
	inLargeFolder(t)
	want := dump(load(t, ninja.Options{}))
	write(t, storePath+"/in-the-way", "")
	if got := dump(load(t, storing)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if left, _ := os.ReadDir("state"); len(left) != 1 {
		t.Errorf("left %v", left)
	}
}

func BenchmarkLoad(b *testing.B) {
	var text strings.Builder
	text.WriteString("rule cxx\n  command = c++ $INCLUDES -MD -MF $DEP_FILE -o $out -c $in\n  depfile = $DEP_FILE\n  deps = gcc\n")
	for i := range 10_000 {
		includes := strings.Repeat(fmt.Sprintf(" -I/home/user/project/lib%d/include", i/100), 28)
		fmt.Fprintf(&text, "build obj/%d.o: cxx ../src/%[1]d.cc || order\n  DEP_FILE = obj/%[1]d.o.d\n  INCLUDES =%s\n", i, includes)
	}
	inFolder(b, "build.ninja", text.String())
	settle("build.ninja")
	for _, options := range []ninja.Options{{}, storing} {
		b.Run(fmt.Sprint("stored=", options.Store), func(b *testing.B) {
			var g *graph.Graph
			for load(b, options); b.Loop(); {
				g = load(b, options)
			}
			b.ReportMetric(float64(g.NumSteps()), "steps")
		})
	}
}
