package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

// setUp writes the user's and the project's file, and returns the home and the project.
func setUp(t *testing.T, user, project string) (home, dir string) {
	t.Helper()
	home, dir = t.TempDir(), t.TempDir()
	t.Setenv("SAGGAR_HOME", home)
	for _, known := range settings() {
		t.Setenv("SAGGAR_"+strings.ToUpper(known.name), "")
	}
	for path, text := range map[string]string{filepath.Join(home, userFile): user, filepath.Join(dir, projectFile): project} {
		if text == "" {
			continue
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return home, dir
}

func expect(t *testing.T, dir string, want Settings) {
	t.Helper()
	got, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDefaults(t *testing.T) {
	home, dir := setUp(t, "", "")
	expect(t, dir, Settings{Home: home, Hermetic: HermeticOn, Relocate: RelocateAuto, Precompile: PrecompileAuto, Observe: true, Cache: true, PluginTimeout: time.Minute, Remote: defaultRemote()})
}

func TestVariableBeatsProjectBeatsUser(t *testing.T) {
	home, dir := setUp(t,
		"jobs = 1\nhermetic = 'off'\ncache_size = '1500M'\nplugins = ['bin/saggar-driver-x']\nplugin_timeout = '5s'",
		"jobs = 2\nhermetic = 'strict'\ncache = false\npass_env = ['A']")
	t.Setenv("SAGGAR_JOBS", "3")
	t.Setenv("SAGGAR_PASS_ENV", "B, C,")
	t.Setenv("SAGGAR_OBSERVE", "OFF")
	expect(t, filepath.Join(dir, "build", "not-made-yet"), Settings{
		Home: home, Project: dir, Hermetic: HermeticStrict, Relocate: RelocateAuto, Precompile: PrecompileAuto, PassEnv: []string{"B", "C"}, Jobs: 3,
		CacheSize: 1500 << 20, Plugins: []string{filepath.Join(home, "bin", "saggar-driver-x")}, PluginTimeout: 5 * time.Second, Remote: defaultRemote(),
	})
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const clean = "# café\npass_env = ['É']\n"
	var little, big []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + clean)) {
		little = append(little, byte(unit), byte(unit>>8))
		big = append(big, byte(unit>>8), byte(unit))
	}
	for _, text := range []string{
		"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"),
		string(little), string(big),
	} {
		_, dir := setUp(t, "", text)
		if got, err := Load(dir); err != nil || !cmp.Equal(got.PassEnv, []string{"É"}) {
			t.Errorf("%q: got %q, %v", text, got.PassEnv, err)
		}
	}
}

func TestErrorsNameFileLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"\nhermatic = 'on'":                   `:2: unknown setting "hermatic"; did you mean "hermetic"?`,
		"SAGGAR_JOBS = 2":                     `:1: unknown setting "SAGGAR_JOBS"; did you mean "jobs"?`,
		"jobs = 1\n[remote]\nurl = 'x'":       `:2: unknown setting "remote"; the settings are hermetic, `,
		"[cache]\nsize = 1":                   ":1: cache: expected a value, not a table",
		"[[cache]]\nsize = 1":                 ":1: cache: expected an array of strings",
		"#\r\n#\r\nhermetic = 'very'":         `:3: hermetic: "very" is not on, off or strict`,
		"jobs = 1\r# caf\xe9":                 ":2: this line is not UTF-8; save the file as UTF-8",
		"jobs = 0":                            `:1: jobs: "0" is not a whole number above 0`,
		"memory = 'big'":                      `:1: memory: "big" is not a size`,
		"pass_env = ['TOKEN=x']":              `:1: pass_env: give the name "TOKEN" alone`,
		"plugins = ['x']":                     ":1: a project cannot set plugins",
		"home = 'x'":                          ":1: only the variable SAGGAR_HOME",
		"jobs = 1\nhermetic = strict":         ":2: ",
		"hermetic =\u00a0'on'":                ":1: unexpected character U+00A0",
		"hermetic = “on”":                     ":1: unexpected character U+201C",
		"jobs = 1\n\njobs = 2":                ":3: ",
		"a = " + strings.Repeat("[", 60000):   ":1: ",
		strings.Repeat("#\n", maxFileSize+10): ": a settings file may hold at most 64K",
	} {
		_, dir := setUp(t, "", text)
		want = filepath.Join(dir, projectFile) + want
		if _, err := Load(dir); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestBadVariable(t *testing.T) {
	_, dir := setUp(t, "", "")
	t.Setenv("SAGGAR_RELOCATE", "maybe")
	if _, err := Load(dir); err == nil || err.Error() != `SAGGAR_RELOCATE: "maybe" is not auto, on or off` {
		t.Errorf("got %v", err)
	}
}
