//go:build unix

package replay

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/build/failedinputs"
	"github.com/saggar-build/saggar/internal/exec/sandbox"
	"github.com/saggar-build/saggar/internal/store/cache"
	"github.com/saggar-build/saggar/internal/store/record"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	m.Run()
}

// failure is a step whose headers have been kept and then deleted. Its command
// exits with 3 if it finds the first of them.
func failure(tb testing.TB, home string, headers int) *record.Step {
	dir, err := filepath.EvalSymlinks(tb.TempDir())
	step := &record.Step{
		ID: "build.1", Dir: dir, Result: record.Failed, ExitCode: 3, Opaque: "a test", Pinned: true,
		Commands: []record.Command{{Path: "/bin/sh", Args: []string{"sh", "-c", "test -s 0/0.h && exit 3"}, Dir: dir}},
	}
	for i := 0; i < headers && err == nil; i++ {
		path := filepath.Join(dir, fmt.Sprintf("%d/%d.h", i%50, i))
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			err = os.WriteFile(path, []byte(strings.Repeat(fmt.Sprintf("// %46d\n", i), 120)), 0o600)
		}
		step.Inputs = append(step.Inputs, files.NewReader(nil).Look(files.Probe{Path: path, Query: files.Content}).Entry)
	}
	if err == nil {
		err = failedinputs.Inputs(cache.Open(home), step, nil, 1<<30)
	}
	if err != nil || os.RemoveAll(dir) != nil {
		tb.Fatal(err)
	}
	return step
}

func replay(tb testing.TB, settings config.Settings, step *record.Step) (*Report, error) {
	subject, err := NewSubject(step, cache.Open(settings.Home))
	if err != nil {
		return nil, err
	}
	return Run(tb.Context(), settings, subject, Options{Printed: io.Discard, Say: func(string) {}})
}

func TestAnInputThatIsDamagedOrEvictedIsNamed(t *testing.T) {
	settings := config.Settings{Home: t.TempDir()}
	step := failure(t, settings.Home, 1)
	if report, err := replay(t, settings, step); err != nil || !report.Matched() {
		t.Fatalf("%+v, %v", report, err)
	}
	blobs, _ := filepath.Glob(filepath.Join(settings.Home, "cache/*/*", step.Inputs[0].Digest.String()+"*"))
	if len(blobs) != 1 || os.WriteFile(blobs[0], []byte("damage"), 0o600) != nil {
		t.Fatalf("cannot damage %v", blobs)
	}
	// Finding the damage evicts the blob.
	for range 2 {
		if _, err := replay(t, settings, step); err == nil || !strings.Contains(err.Error(), step.Inputs[0].Path) {
			t.Errorf("the error is %v", err)
		}
	}
}

// BenchmarkFiveThousandHeaders is all of a replay but the compiler: laying out
// the files, starting a command among them, and removing them.
func BenchmarkFiveThousandHeaders(b *testing.B) {
	home := b.TempDir()
	step := failure(b, home, 5000)
	for name, hermetic := range map[string]config.Hermetic{"mounted": config.HermeticOn, "moved": config.HermeticOff} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if report, err := replay(b, config.Settings{Home: home, Hermetic: hermetic}, step); err != nil || !report.Matched() {
					b.Fatalf("%+v, %v", report, err)
				}
			}
		})
	}
}
