package drivertest

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// Files maps slash-separated paths in a project to their content. A path that
// ends in a slash is an empty folder. Content that starts with #! is executable.
type Files map[string]string

// project is a folder that commands run in.
type project struct {
	t   *testing.T
	dir string
	env []string
}

// newProject writes the files into a fresh folder of the given name, and runs
// the setup commands there.
func (h *host) newProject(t *testing.T, name string, files Files, env []string, setup [][]string) *project {
	t.Helper()
	parent, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	p := &project{t: t, dir: filepath.Join(parent, name)}
	must(t, os.Mkdir(p.dir, 0o777))
	p.env = toolchain.Setenv(h.env, append(expand(env, Dir, p.dir), "PWD="+p.dir)...)
	p.add(files)
	for _, args := range setup {
		p.mustRun(args)
	}
	return p
}

func expand(texts []string, placeholder, value string) []string {
	expanded := make([]string, len(texts))
	for i, text := range texts {
		expanded[i] = strings.ReplaceAll(text, placeholder, value)
	}
	return expanded
}

func (p *project) path(name string) string { return filepath.Join(p.dir, filepath.FromSlash(name)) }

func (p *project) add(files Files) {
	p.t.Helper()
	for name, content := range files {
		if strings.HasSuffix(name, "/") {
			must(p.t, os.MkdirAll(p.path(name), 0o777))
			continue
		}
		entry := file{content: strings.ReplaceAll(content, Dir, p.dir), mode: 0o644}
		if strings.HasPrefix(content, "#!") {
			entry.mode = 0o755
		}
		p.write(name, entry)
	}
}

// sourceTime is given to every file, since some tools record a source's time.
const sourceTime = 1_700_000_000

func (p *project) write(name string, f file) {
	p.t.Helper()
	path := p.path(name)
	must(p.t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(p.t, os.RemoveAll(path))
	must(p.t, os.WriteFile(path, []byte(f.content), f.mode))
	must(p.t, os.Chtimes(path, time.Unix(sourceTime, 0), time.Unix(sourceTime, 0)))
}

// file is a regular file.
type file struct {
	content string
	mode    fs.FileMode
}

// snapshot is the regular files of a project, by slash-separated path.
type snapshot map[string]file

func (s snapshot) names() []string { return slices.Sorted(maps.Keys(s)) }

// since returns the files that are new or changed.
func (s snapshot) since(before snapshot) snapshot {
	changed := maps.Clone(s)
	maps.DeleteFunc(changed, func(name string, f file) bool {
		old, existed := before[name]
		return existed && old == f
	})
	return changed
}

func (p *project) snapshot() snapshot {
	p.t.Helper()
	files := snapshot{}
	tree := os.DirFS(p.dir)
	must(p.t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		files[name] = file{content: string(content), mode: info.Mode()}
		return err
	}))
	return files
}

// restore leaves the project with exactly these regular files.
func (p *project) restore(files snapshot) {
	p.t.Helper()
	for name := range p.snapshot() {
		must(p.t, os.Remove(p.path(name)))
	}
	for name, f := range files {
		p.write(name, f)
	}
}

// names turns a driver's paths into the project's own, dropping those outside.
func (p *project) names(paths ...[]string) map[string]bool {
	names := map[string]bool{}
	for _, path := range slices.Concat(paths...) {
		path = toolchain.Abs(p.dir, path)
		spellings := []string{filepath.Clean(path)}
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			spellings = append(spellings, resolved)
		}
		for _, spelling := range spellings {
			if name, err := filepath.Rel(p.dir, spelling); err == nil && filepath.IsLocal(name) {
				names[filepath.ToSlash(name)] = true
			}
		}
	}
	return names
}

func (p *project) command(args []string) driver.Command {
	return driver.Command{Args: expand(args, Dir, p.dir), Dir: p.dir, Env: p.env}
}

func (p *project) lookPath(name string) string {
	p.t.Helper()
	program, ok := toolchain.LookPath(name, p.dir, p.env)
	if !ok {
		p.t.Fatalf("no program %s", name)
	}
	return program
}

// run returns a command's output and exit code.
func (p *project) run(command driver.Command) ([]byte, int) {
	p.t.Helper()
	var output bytes.Buffer
	cmd := exec.CommandContext(p.t.Context(), p.lookPath(command.Args[0]))
	cmd.Args, cmd.Dir, cmd.Env = command.Args, command.Dir, command.Env
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		must(p.t, err)
	}
	return output.Bytes(), cmd.ProcessState.ExitCode()
}

// mustRun runs a command as written, and returns its output.
func (p *project) mustRun(args []string) []byte {
	p.t.Helper()
	output, code := p.run(p.command(args))
	if code != 0 {
		p.t.Fatalf("%q exited %d:\n%s", args, code, output)
	}
	return output
}
