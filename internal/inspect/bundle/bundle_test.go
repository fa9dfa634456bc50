//go:build unix

package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/exec/sandbox"
	"github.com/saggar-build/saggar/internal/inspect/replay"
	"github.com/saggar-build/saggar/internal/store/record"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const payload = "payload"

// forge writes a bundle whose manifest has been edited. Each further entry holds
// payload, unless it claims another size.
func forge(t *testing.T, edit func(*manifest), entries ...tar.Header) string {
	m := &manifest{
		Version: 1, System: thisSystem(), Cwd: "/p", Scratch: "/tmp/s", Opaque: "a test", Result: record.Failed,
		Commands: []command{{Path: "/bin/sh", Args: []text{"sh", "-c", ":"}, Cwd: "/p"}},
	}
	edit(m)
	data, err := json.Marshal(m)
	check(t, err)
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	check(t, archive.WriteHeader(&tar.Header{Name: manifestName, Size: int64(len(data))}))
	_, _ = archive.Write(data)
	for _, entry := range entries {
		if entry.Size == 0 && entry.Linkname == "" {
			entry.Size = int64(len(payload))
		}
		check(t, archive.WriteHeader(&entry))
		_, _ = io.WriteString(archive, payload)
	}
	_ = archive.Close()
	check(t, zipped.Close())
	path := filepath.Join(t.TempDir(), "bundle.tar.gz")
	check(t, os.WriteFile(path, packed.Bytes(), 0o600))
	return path
}

func TestReadRefuses(t *testing.T) {
	for want, path := range map[string]string{
		"use a newer one":           forge(t, func(m *manifest) { m.Version = 2 }),
		"it has no command":         forge(t, func(m *manifest) { m.Commands[0].Args = nil }),
		`"/p/../../x" is not`:       forge(t, func(m *manifest) { m.Inputs = []file{{Path: "/p/../../x", Kind: "file"}} }),
		`"../x" is not`:             forge(t, func(m *manifest) { m.Prepared = []prepared{{Path: "../x"}} }),
		"unpacks to more than 8G":   forge(t, func(*manifest) {}, tar.Header{Name: "root/a", Size: MaxSize + 1}),
		"output.txt is larger than": forge(t, func(*manifest) {}, tar.Header{Name: outputName, Size: maxDocument + 1}),
	} {
		if _, err := Read(t.Context(), path, t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}

func TestNothingIsUnpackedOutside(t *testing.T) {
	outside := t.TempDir()
	climb := strings.Repeat("../", 20) + outside
	path := forge(t, func(m *manifest) {
		m.Commands[0].Args[2] = "cat up/c"
		m.Inputs = []file{
			{Path: "/p/up", Kind: "symlink", Target: text(climb), Digest: digest.Of([]byte(climb))},
			{Path: "/p/up/c", Kind: "file", Digest: digest.Of([]byte(payload))},
		}
		m.Prepared = []prepared{{Path: "/p/up/d"}}
	},
		tar.Header{Name: climb + "/a"},
		tar.Header{Name: "root/link", Typeflag: tar.TypeSymlink, Linkname: outside},
		tar.Header{Name: "root/link/b"},
	)
	for _, hermetic := range []config.Hermetic{config.HermeticOn, config.HermeticOff} {
		subject, err := Read(t.Context(), path, t.TempDir())
		check(t, err)
		var output bytes.Buffer
		_, err = replay.Run(t.Context(), config.Settings{Hermetic: hermetic}, subject, replay.Options{Printed: &output, Say: func(string) {}})
		check(t, err)
		if left, _ := os.ReadDir(outside); len(left) > 0 || output.String() != payload {
			t.Errorf("the step printed %q, and %v is outside", output.String(), left)
		}
	}
}

func TestTextSurvivesTheManifestAndTheScript(t *testing.T) {
	pieces := []string{"'", `"`, "$(", "`", `\`, "\n", " ", "*", "~", "#", "=", "\xe9", "é", "-", "a", replay.RootMark}
	words := rapid.SliceOfN(rapid.SliceOf(rapid.SampledFrom(pieces)), 300, 300).Example(1)
	line, want := "root='R R'; printf '[%s]'", ""
	for _, parts := range words {
		word := strings.Join(parts, "")
		line, want = line+" "+quote(word), want+"["+strings.ReplaceAll(word, replay.RootMark, "R R")+"]"
		data, err := json.Marshal(text(word))
		check(t, err)
		var back text
		if check(t, json.Unmarshal(data, &back)); string(back) != word {
			t.Errorf("%q came back as %q", word, back)
		}
	}
	got, err := exec.Command("sh", "-c", line).Output()
	if check(t, err); string(got) != want {
		t.Errorf("the shell read %q, want %q", got, want)
	}
}
