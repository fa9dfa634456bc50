package relocate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/base/config"
)

func TestTextMovesOnlyWholeRoots(t *testing.T) {
	from := Mapping{{Path: "/src", Name: "s"}, {Path: "/src/out", Name: "b"}}
	to := Mapping{{Path: "/new", Name: "s"}, {Path: "/build", Name: "b"}}
	for text, want := range map[string]string{
		"-I/src/a -isystem/src": "-I/new/a -isystem/new",
		"/src/out/a.o:/src/a.c": "/build/a.o:/new/a.c",
		"/src/output":           "/new/output",
		"x=/src,y='/src'":       "x=/new,y='/new'",
		"\x1b[K/src/a.c":        "\x1b[K/new/a.c",
		"/usr/src /srcs a/src":  "/usr/src /srcs a/src",
		"-I/usr/src /a-b/src":   "-I/usr/src /a-b/src",
		"/src/out/src":          "/build/src",
		"b/temp.x/src/a.o":      "b/temp.x/new/a.o",
		"/src/temp.x/src/a.o":   "/new/temp.x/new/a.o",
		"c/m.dir/src/a.o":       "c/m.dir/new/a.o",
	} {
		if got := to.Restore(from.Text(text)); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestRestoreUndoesText(t *testing.T) {
	m := Mapping{{Path: "/a", Name: "/x"}, {Path: "/a/b c", Name: "/x/y"}}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"/a", "/b c", `/b\ c`, "/x", "/", " ", "-I", "y"})).Draw(t, "text"), "")
		for _, m := range []Mapping{m, m.ForListings()} {
			if got := m.Restore(m.Text(text)); got != text {
				t.Fatalf("%q became %q", text, got)
			}
		}
	})
}

func TestChoose(t *testing.T) {
	top := t.TempDir()
	at := func(path string) string { return filepath.Join(top, path) }
	create(t, top, "p/CMakeLists.txt", "p/lib/CMakeLists.txt", "pip-req-build-1/setup.py", "build/build.ninja", "pip-build-env-123456/overlay/bin/python")
	env := []string{"PATH=" + at("pip-build-env-123456/overlay/bin")}
	for _, c := range []struct {
		mode        config.Relocate
		dir, source string
		env         []string
		want        Mapping
	}{
		{config.RelocateOn, "build", "../p/lib/a.c", nil, Mapping{{Path: at("build"), Name: buildName}, {Path: at("p"), Name: sourceName}}},
		{config.RelocateAuto, "build", "../p/lib/a.c", env, nil},
		{config.RelocateAuto, "pip-req-build-1", "a.c", env, Mapping{
			{Path: at("pip-build-env-123456"), Name: environmentName, Temporary: true}, {Path: at("pip-req-build-1"), Name: sourceName, Temporary: true},
		}},
		{config.RelocateOn, "build", "../p/lib/a.c ../pip-build-env-123456/overlay/b.c /usr/share/c.c ../v/site-packages/d.c", nil, Mapping{
			{Path: at("build"), Name: buildName}, {Path: at("p"), Name: sourceName},
		}},
		{config.RelocateOff, "pip-req-build-1", "a.c", env, nil},
	} {
		if diff := cmp.Diff(c.want, Choose(c.mode, at(c.dir), strings.Fields(c.source), c.env)); diff != "" {
			t.Errorf("%s in %s:\n%s", c.mode, c.dir, diff)
		}
	}
}

func TestCommandsBringTheirRoots(t *testing.T) {
	top := t.TempDir()
	create(t, top, "bin/python3", "p/build/temp.linux-311/x", "my env/pyvenv.cfg", "my env/lib/site-packages/cu/bin/nvcc",
		"other/dist-packages/x", "cpy/bin/python3", "cpy/include/python3.9/x", "cuda/bin/nvcc", "lib/x")
	build := Mapping{{Path: top + "/p", Name: sourceName}}
	for command, want := range map[string]string{
		"-I@/p/include|-I@/lib|-I/usr/include|-DA=/":                  "",
		"@/my env/lib/site-packages/cu/bin/nvcc|-I@/my env/include":   "env=my env,packages=my env/lib/site-packages",
		"-isystem@/cpy/include/python3.9|-Wl,-rpath,/a:@/cuda/lib,-z": "python=cpy/include/python3.9,toolkit=cuda",
		"-L@/cpy/lib": "env=cpy",
		"@/other/dist-packages/x|@/my env/lib/site-packages": "packages=other/dist-packages,packages2=my env/lib/site-packages",
		"@/p/build/temp.linux-311@/other/dist-packages/x.o":  "packages=other/dist-packages,objects=p/build/temp.linux-311",
	} {
		var got []string
		for _, root := range new(Finder).Extend(build, strings.Split(strings.ReplaceAll(command, "@", top), "|")) {
			if root != build[0] {
				got = append(got, strings.TrimPrefix(root.Name, "/saggar/")+"="+strings.TrimPrefix(root.Path, top+"/"))
			}
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%s has the roots %q, want %s", command, got, want)
		}
	}
}

func TestProject(t *testing.T) {
	const sources = "/src/ext"
	for _, c := range []struct{ top, files string }{
		{"p", "p/pyproject.toml p/CMakeLists.txt p/src/ext/CMakeLists.txt"},
		{"p", "p/meson.build p/src/ext/meson.build"},
		{"p", ".git p/CMakeLists.txt p/src/CMakeLists.txt"},
		{"p", "CMakeLists.txt p/setup.py"},
		{"pip-req-build-1", "pip-req-build-1/pyproject.toml pip-req-build-1/src/CMakeLists.txt"},
	} {
		root := t.TempDir()
		create(t, root, strings.Fields(c.files)...)
		if want := filepath.Join(root, c.top); Project(want+sources) != want {
			t.Errorf("with %s the project is %s, want %s", c.files, Project(want+sources), want)
		}
	}
}

func create(t *testing.T, root string, files ...string) {
	t.Helper()
	for _, file := range files {
		path := filepath.Join(root, file)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
