//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// flip edits a header that several objects read.
func (p *cProject) flip(value int) {
	p.write("system/base0.h", fmt.Sprintf("#pragma once\nenum { base0 = %d };\n", value))
}

// states returns the right outputs for each value of flip below n.
func (p *cProject) states(n int) []map[string]string {
	var states []map[string]string
	for value := range n {
		p.flip(value)
		states = append(states, p.cleanBuild())
	}
	return states
}

func TestKilledBuildsEndRight(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	p := newCProject(t, 1, home)
	states := p.states(3)
	began := time.Now()
	p.mustBuild(states[2], "the start")
	took := time.Since(began)
	killed := 0
	for round := range rounds(20, 200) {
		value := round % len(states)
		p.flip(value)
		if p.IntN(3) > 0 {
			check(t, os.RemoveAll(filepath.Join(home, "cache")))
		}
		// A build that was over before its kill does not count.
		for delay := time.Duration(p.Int64N(int64(took))); ; delay /= 2 {
			build := p.command("ninja")
			check(t, build.Start())
			time.Sleep(delay)
			_ = build.Process.Signal([]os.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGINT}[p.IntN(3)])
			if build.Wait() != nil {
				killed++
				break
			}
			check(t, os.RemoveAll(filepath.Join(p.dir, "out")))
		}
		p.mustBuild(states[value], fmt.Sprint("kill ", killed))
	}
}

func TestBuildsShareAHomeWithGC(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	collector := newCProject(t, 0, home)
	states := collector.states(3)
	stop := make(chan struct{})
	var collecting sync.WaitGroup
	collecting.Go(func() {
		for round := 0; ; round++ {
			select {
			case <-stop:
				return
			case <-time.After(50 * time.Millisecond):
			}
			if output, err := collector.command("cache", "gc", "--max-size", []string{"1K", "200K", "1M"}[round%3]).CombinedOutput(); err != nil {
				t.Errorf("gc: %v\n%s", err, output)
			}
		}
	})
	var builds sync.WaitGroup
	for i := range 8 {
		builds.Go(func() {
			t.Run(fmt.Sprint("build-", i), func(t *testing.T) {
				// Relocated, the builds read and write the same entries.
				p := newCProject(t, uint64(i), home, "SAGGAR_RELOCATE=on")
				p.detectRaces()
				for range rounds(3, 20) {
					value := p.IntN(len(states))
					p.flip(value)
					check(t, os.RemoveAll(filepath.Join(p.dir, "out")))
					p.mustBuild(states[value], "a build beside gc")
				}
			})
		})
	}
	builds.Wait()
	close(stop)
	collecting.Wait()
}

func TestDamagedFilesCostOnlySpeed(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	p := newCProject(t, 2, home)
	states := p.states(2)
	p.mustBuild(states[1], "the start")
	for round := range rounds(10, 100) {
		stored := filesUnder(home, "")
		bookkeeping, err := filepath.Glob(filepath.Join(p.dir, ".*"))
		check(t, err)
		// The first round damages every file, and later ones a share of them.
		for _, path := range slices.Concat(stored, bookkeeping) {
			if round == 0 || p.IntN(4) == 0 {
				p.damage(path)
			}
		}
		value := p.IntN(len(states))
		p.flip(value)
		if p.IntN(2) == 0 {
			check(t, os.RemoveAll(filepath.Join(p.dir, "out")))
		}
		p.mustBuild(states[value], fmt.Sprint("damage ", round))
		for _, args := range [][]string{{"log"}, {"show"}, {"why", "out/app"}, {"cache", "stats"}} {
			if output, _ := p.command(args...).CombinedOutput(); strings.Contains(string(output), "goroutine") {
				t.Fatalf("saggar %v crashed:\n%s", args, output)
			}
		}
	}
}

func (p *cProject) damage(path string) {
	content, err := os.ReadFile(path)
	if err != nil || len(content) == 0 {
		return
	}
	switch at := p.IntN(len(content)); p.IntN(4) {
	case 0:
		content = content[:at]
	case 1:
		content[at] ^= 1 << p.IntN(8)
	case 2:
		clear(content[at:])
	default:
		for i := at; i < min(at+64, len(content)); i++ {
			content[i] = byte(p.Uint32())
		}
	}
	check(p.t, os.Remove(path))
	check(p.t, os.WriteFile(path, content, 0o600))
}
