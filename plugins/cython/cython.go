// Package cython is the driver for Cython's compiler.
//
// The kernel's report of a Python process holds what differs in each environment and
// decides nothing, such as bytecode and the listings of folders. So the interpreter
// reports for itself, through trace.py.
package cython

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/plaintext"
	"github.com/saggar-build/saggar/toolchain/pytool"
)

const (
	name       = "cython"
	mainModule = "Cython.Compiler.Main"
	// setupScriptMark starts the program with which the Python package runs one of a
	// setup script's translations.
	setupScriptMark = "# saggar: cythonize 1\n"
)

type cythonDriver struct {
	// packages holds what the interpreters have said in this build.
	packages toolchain.Memo[pytool.Package]
}

// New returns the driver. It is also a driver.Relocator.
func New() driver.Driver { return &cythonDriver{} }

// Describe implements driver.Driver.
func (*cythonDriver) Describe(context.Context) (driver.Info, error) {
	info := driver.Info{Name: name, Revision: 1, Programs: []string{"cython", "cython[0-9]*", "cython-[0-9]*"}}
	for _, python := range []string{"python*", "pypy*"} {
		info.Subcommands = append(info.Subcommands, []string{python, "-m", "[cC]ython"}, []string{python, "-m[cC]ython"}, []string{python, "-c", setupScriptMark + "*"})
	}
	return info, nil
}

// find returns the interpreter that a program runs in, and its Cython.
func (d *cythonDriver) find(ctx context.Context, program, dir string, env []string) (python string, _ pytool.Package, _ error) {
	python, ok := pytool.Interpreter(program, mainModule)
	if !ok {
		return "", pytool.Package{}, fmt.Errorf("%s: %w", program, driver.ErrNotMine)
	}
	found, err := d.packages.Get(append([]string{python}, env...), func() (pytool.Package, error) { return pytool.Find(ctx, python, "Cython", dir, env) })
	return python, found, err
}

// Identify implements driver.Driver. The tool is the package, and not the script that
// starts it, which names its environment's folder.
func (d *cythonDriver) Identify(ctx context.Context, req driver.IdentifyRequest) (driver.Tool, error) {
	python, found, err := d.find(ctx, req.Path, "", req.Env)
	if err != nil {
		return driver.Tool{}, err
	}
	shadow, _ := os.ReadFile(filepath.Join(found.Folder, "Shadow.py"))
	version := regexp.MustCompile(`(?m)^__version__[: a-z]*= *["']([^"']+)`).FindSubmatch(shadow)
	if version == nil {
		return driver.Tool{}, fmt.Errorf("%s has no version: %w", found.Folder, driver.ErrNotMine)
	}
	tool := driver.Tool{
		Driver: name, Family: name, Path: filepath.Join(found.Folder, "__init__.py"), Version: string(version[1]),
		Report:   fmt.Sprintf("Cython %s on Python %s", version[1], found.Python),
		Programs: []driver.Program{{Name: filepath.Base(python), Path: python}}, Files: found.Rivals(),
		Variables: pytool.Variables(), Unobserved: true, Unlocked: true,
	}
	tool.Variables.Keyed = append(tool.Variables.Keyed, "CYTHON_*")
	err = filepath.WalkDir(found.Folder+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == "__pycache__", entry.Name() == "Tests":
			return fs.SkipDir
		case !entry.IsDir():
			tool.Files = append(tool.Files, path)
		}
		return err
	})
	return tool, err
}

// Spell implements driver.Driver.
func (*cythonDriver) Spell(context.Context, driver.SpellRequest) (driver.Spelling, error) {
	return driver.Spelling{}, driver.ErrUnsupported
}

// VisibleRoots implements driver.Relocator. Only comments and the names in tracebacks
// are ever renamed, and a root that is anywhere else binds the result.
func (*cythonDriver) VisibleRoots(context.Context, driver.AnalyzeRequest) ([]driver.Root, error) {
	return nil, nil
}

// Diagnose implements driver.Driver. An error follows an excerpt between two rules.
func (*cythonDriver) Diagnose(_ context.Context, req driver.DiagnoseRequest) (found []driver.Diagnostic, _ error) {
	message := regexp.MustCompile(`^(warning: |performance hint: )?(\S.*?):(\d+):(\d+): (.+)$`)
	var excerpt []string
	inExcerpt := false
	for line := range strings.Lines(plaintext.Uncoloured(string(req.Output))) {
		line = strings.TrimRight(line, "\r\n")
		match := message.FindStringSubmatch(line)
		switch {
		case len(line) >= 60 && strings.Trim(line, "-") == "":
			inExcerpt = !inExcerpt
		case inExcerpt:
			// It ends with the line at fault, and the caret.
			excerpt = append(excerpt[max(0, len(excerpt)-1):], line)
		case match != nil:
			d := driver.Diagnostic{Severity: driver.Error, Location: driver.Location{File: match[2]}, Message: match[5], Excerpt: excerpt}
			d.Location.Line, _ = strconv.Atoi(match[3])
			// Cython counts columns from 0.
			column, _ := strconv.Atoi(match[4])
			if d.Location.Column = column + 1; match[1] != "" {
				d.Severity = driver.Warning
			} else if strings.HasPrefix(d.Message, "Compiler crash") {
				d.Severity = driver.Crash
			}
			found, excerpt = append(found, d), nil
		}
	}
	return found, nil
}
