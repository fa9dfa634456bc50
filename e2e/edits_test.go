package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// change makes one random edit, and says what it was.
func (p *cProject) change() string {
	kind := p.IntN(9)
	switch path := p.pick("", []string{".c", ".h", ".h", ".h", ".h", ".h"}[kind%6]); kind {
	case 0, 1:
		check(p.t, os.WriteFile(path, p.mark(path), 0o644))
		return "an edit of " + path
	case 2, 3:
		info, err := os.Stat(path)
		check(p.t, err)
		check(p.t, os.WriteFile(path, p.mark(path), 0o644))
		check(p.t, os.Chtimes(path, time.Time{}, info.ModTime()))
		return "an edit that keeps the time of " + path
	case 4, 5:
		p.write("shadow/"+filepath.Base(path), string(p.mark(path)))
		return "shadowing " + path
	case 6:
		check(p.t, os.RemoveAll(filepath.Join(p.dir, "shadow")))
		return "removing the shadows"
	case 7:
		output := p.pick("out", "")
		check(p.t, os.WriteFile(output, []byte("overwritten"), 0o644))
		return "overwriting " + output
	}
	check(p.t, os.RemoveAll(filepath.Join(p.dir, "out")))
	return "removing the outputs"
}

func TestRandomEditsMatchCleanBuilds(t *testing.T) {
	for seed, observe := range []string{"on", "off"} {
		t.Run("observe-"+observe, func(t *testing.T) {
			t.Parallel()
			p := newCProject(t, uint64(seed), t.TempDir(), "SAGGAR_OBSERVE="+observe)
			p.detectRaces()
			p.mustBuild(p.cleanBuild(), "the start")
			for range rounds(15, 40) {
				change := p.change()
				p.mustBuild(p.cleanBuild(), change)
				if log := p.saggar("ninja", "-d", "explain"); !strings.Contains(log, "no work to do") {
					t.Fatalf("after %s and a build, there is still work:\n%s", change, log)
				}
			}
		})
	}
}
