package record

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/testtool"
)

func TestNoSecretReachesTheFile(t *testing.T) {
	t.Setenv("HF_TOKEN", "LEAK-caller")
	t.Setenv("PIP_INDEX_URL", "https://me:LEAK-index@example.org/simple")
	home := t.TempDir()
	step := &Step{
		Command:     `DB_PASSWORD='LEAK inline' cc -DT=LEAK-caller --api-token=LEAK-option https://LEAK-user@example.org/x`,
		Description: "uses LEAK-passed",
		Commands:    []Command{{Args: []string{"cc", "-DK=LEAK-passed", "LEAK inline"}}},
		Env:         []string{"MY_API_KEY=LEAK-passed", "PIN_SECRET=LEAK", "PROXY=socks5://u:LEAK@example.org", "DB_PASSWORD=LEAK inline"},
		Prepared:    []driver.File{{Content: []byte("-DK=LEAK-passed")}},
		Reason:      "MY_API_KEY is now LEAK-passed",
		// One lies across the place where a long output is cut.
		Output: []byte("LEAK-index LEAK-argument" + strings.Repeat(".", maxOutput/4*3-29) + "LEAK-caller" + strings.Repeat(".", maxOutput)),
	}
	id := write(home, Build{Args: []string{"saggar", "--password=LEAK-argument", "LEAK-caller"}}, step)
	if leaks := regexp.MustCompile(`LEAK.{0,12}`).FindAll(testtool.Must(os.ReadFile(partPath(home, id, 0))), -1); leaks != nil {
		t.Errorf("the record holds %q", leaks)
	}
	got := testtool.Must(Open(home, id)).Step(step.ID)
	want := `DB_PASSWORD='{masked:DB_PASSWORD}' cc -DT={masked:HF_TOKEN} --api-token={masked:API_TOKEN} https://{masked:URL_CREDENTIALS_3}@example.org/x`
	if got.Command != want || got.Env[0] != "MY_API_KEY={masked:MY_API_KEY}" {
		t.Errorf("got %s\nin %q", got.Command, got.Env)
	}
	if step.Env[0] != "MY_API_KEY=LEAK-passed" || step.Commands[0].Args[1] != "-DK=LEAK-passed" || string(step.Prepared[0].Content) != "-DK=LEAK-passed" {
		t.Errorf("Add changed the caller's step")
	}
}

func TestMaskedStepKeepsOnlyChecks(t *testing.T) {
	home, dir := t.TempDir(), t.TempDir()
	testtool.Must(0, os.WriteFile(filepath.Join(dir, "flags"), []byte("--token In4a7File"), 0o600))
	first := &Step{Dir: dir, Command: "tool @flags --password In4a7Line {masked:mine}", Key: digest.Digest{1}, Output: []byte("In4a7File")}
	testtool.Must(0, os.WriteFile(filepath.Join(dir, "settings"), []byte("API_KEY=In4a7Source"), 0o600))
	second := &Step{Dir: dir, Opaque: "a script", Sources: []string{"settings"}, Key: digest.Digest{2}, Output: []byte("In4a7Line In4a7Source")}
	r := testtool.Must(Open(home, write(home, Build{}, first, second)))
	got, later := r.Step(first.ID), r.Step(second.ID)
	if len(got.Secrets) != 1 || !got.Secrets[0].Accepts("In4a7Line") || !got.Key.IsZero() || string(got.Output) != "{masked:TOKEN}" {
		t.Errorf("got %+v", got)
	}
	if len(later.Secrets) != 0 || later.Key != second.Key || string(later.Output) != "{masked:PASSWORD} {masked:API_KEY}" {
		t.Errorf("got %+v", later)
	}
	var export bytes.Buffer
	if testtool.Must(0, r.Export(&export)); bytes.Contains(export.Bytes(), got.Secrets[0].Check) {
		t.Errorf("the export holds a check")
	}
}

func TestBuildVariables(t *testing.T) {
	got := BuildVariables([]string{"HOME=/h", "CFLAGS=-O2", "MY_THING=x", "LC_ALL=C", "AWS_PROFILE=p"})
	if want := []string{"CFLAGS=-O2", "LC_ALL=C"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
