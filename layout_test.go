package saggar_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/saggar-build/saggar/"

// layers are the folders of docs/architecture.md, from the top, without "internal/".
// A package imports only from its own and from those below.
var layers = []string{"cmd", "cli", "inspect", "frontend", "build", "engine", "exec", "store", "base python", plugins, contract}

const (
	plugins  = "plugins"
	contract = "driver toolchain"
)

func among(pkg string, lists ...string) bool {
	return slices.ContainsFunc(strings.Fields(strings.Join(lists, " ")), func(name string) bool {
		return pkg == name || strings.HasPrefix(pkg, name+"/")
	})
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return among(pkg, layer) })
}

// brokenRule returns the rule that an import breaks, or "".
func brokenRule(from, to string) string {
	switch {
	case layerOf(to) < layerOf(from):
		return "imports run down the layers"
	case among(to, plugins) && !among(from, "cmd engine/registry"):
		return "only the registry and the commands know the built-in drivers"
	case among(from, "frontend") && !among(to, strings.Join(strings.Split(from, "/")[:2], "/"), "build/graph base", contract):
		return "a front end knows only the graph, the base and the drivers' contract"
	case among(from, "build/schedule") && !among(to, "build/graph build/ninjalog engine/solve exec/action toolchain/depfile"):
		return "the scheduler knows no compiler, manifest syntax or terminal"
	case among(from, "engine/solve") && !among(to, "base"):
		return "the solver knows no compiler, cache or scheduler"
	}
	return ""
}

// compilerFlag matches the spellings that no other program here takes.
var compilerFlag = regexp.MustCompile(`^(-[IDL]|-W[a-z]|-f[a-zA-Z]{2}|-O[0-3sz]$|-M[MDFT]|-(std=|isystem|iquote|include|shared|march|arch|gencode|X[a-z])|/(showIncludes|Z[7i]|F[op]|MDd?$|OUT:|DLL))`)

// TestLayout reads every system's files, where the compiler reads only this one's.
func TestLayout(t *testing.T) {
	positions := token.NewFileSet()
	visit := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		pkg := strings.TrimPrefix(filepath.ToSlash(filepath.Dir(path)), "internal/")
		if layerOf(pkg) < 0 {
			t.Errorf("%s: its package is in no layer", path)
		}
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		ast.Inspect(file, func(node ast.Node) bool {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				text, _ := strconv.Unquote(literal.Value)
				imported, ours := strings.CutPrefix(text, module)
				if rule := brokenRule(pkg, strings.TrimPrefix(imported, "internal/")); ours && rule != "" {
					t.Errorf("%s imports %s, but %s", positions.Position(literal.Pos()), imported, rule)
				} else if compilerFlag.MatchString(text) && !among(pkg, plugins) {
					t.Errorf("%s names the compiler flag %s outside plugins/", positions.Position(literal.Pos()), text)
				}
			}
			return true
		})
		return nil
	}
	for _, top := range strings.Fields("cmd internal plugins driver toolchain") {
		if err := filepath.WalkDir(top, visit); err != nil {
			t.Fatal(err)
		}
	}
}
