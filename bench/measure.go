package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// bench is one suite's folder and tools.
type bench struct {
	dir string
	// ninja is the real one, and saggar is Saggar under that name.
	ninja, saggar string
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) write(name, content string) error {
	if err := os.MkdirAll(filepath.Dir(b.path(name)), 0o755); err != nil {
		return err
	}
	return os.WriteFile(b.path(name), []byte(content), 0o644)
}

func (b *bench) remove(names ...string) error {
	for _, name := range names {
		if err := os.RemoveAll(b.path(name)); err != nil {
			return err
		}
	}
	return nil
}

// wipe removes all that a build left in the suite's folder.
func (b *bench) wipe() error { return b.remove("out", ".saggar_graph") }

// sample is what one run cost.
type sample struct {
	time time.Duration
	// memory is the peak of the largest process, in bytes.
	memory int64
	// output is the end of what it printed.
	output string
}

// takeTime replaces the time by the seconds that the command printed after a label.
func (s *sample) takeTime(label string) (err error) {
	_, seconds, _ := strings.Cut(s.output, label)
	s.time, err = time.ParseDuration(strings.Fields(seconds)[0] + "s")
	return err
}

// run runs a command in the suite's folder, with caches of the suite's own, and
// fails unless its output has want in it. Leading NAME=value words are variables.
func (b *bench) run(want string, args ...string) (sample, error) {
	env := append(os.Environ(), "SAGGAR_HOME="+b.path("home"), "CCACHE_DIR="+b.path("ccache"))
	for strings.Contains(args[0], "=") {
		env, args = append(env, args[0]), args[1:]
	}
	cmd := exec.Command(args[0], args[1:]...)
	var output tail
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = b.dir, env, &output, &output
	start := time.Now()
	err := cmd.Run()
	s := sample{time: time.Since(start), output: string(output)}
	if err != nil {
		return s, fmt.Errorf("%v: %w\n%s", args, err, output)
	}
	if !bytes.Contains(output, []byte(want)) {
		return s, fmt.Errorf("%v did not print %q:\n%s", args, want, output)
	}
	s.memory = peakMemory(cmd.ProcessState)
	return s, nil
}

// tail keeps the end of an output. A child's peak memory starts from ours, so
// ours must stay small.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	const kept = 16 << 10
	*t = append(*t, data...)
	if len(*t) > 2*kept {
		*t = append((*t)[:0], (*t)[len(*t)-kept:]...)
	}
	return len(data), nil
}

// variant does one run, with whatever it needs done first.
type variant func() (sample, error)

// after returns a variant that prepares, untimed, and then runs a command.
func (b *bench) after(prepare func() error, want string, args ...string) variant {
	return func() (sample, error) {
		if prepare != nil {
			if err := prepare(); err != nil {
				return sample{}, err
			}
		}
		return b.run(want, args...)
	}
}

// medians runs the variants in turn, so that a busy machine slows all alike, and
// returns each one's median.
func medians(rounds int, variants ...variant) ([]sample, error) {
	samples := make([][]sample, len(variants))
	for range rounds {
		for i, c := range variants {
			s, err := c()
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], s)
		}
	}
	medians := make([]sample, len(variants))
	for i, all := range samples {
		slices.SortFunc(all, func(a, b sample) int { return int(a.time - b.time) })
		medians[i] = all[len(all)/2]
	}
	return medians, nil
}

func timeRow(work string, ours sample, peer string, theirs sample) {
	fmt.Printf("| %s | %s | %s %s | %.2f× |\n", work, rounded(ours.time), peer, rounded(theirs.time), float64(ours.time)/float64(theirs.time))
}

// speedupRow is for a gain so large that its inverse says little.
func speedupRow(work string, ours sample, peer string, theirs sample) {
	fmt.Printf("| %s | %s | %s %s | %.1f× faster |\n", work, rounded(ours.time), peer, rounded(theirs.time), float64(theirs.time)/float64(ours.time))
}

func memoryRow(work string, ours, theirs sample) {
	fmt.Printf("| %s | %d MB | ninja %d MB | %.2f× |\n", work, ours.memory>>20, theirs.memory>>20, float64(ours.memory)/float64(theirs.memory))
}

func rounded(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}
