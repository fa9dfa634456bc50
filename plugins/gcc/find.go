package gcc

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// Find implements driver.Finder.
func (*gccDriver) Find(_ context.Context, req driver.FindRequest) ([]driver.Candidate, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	var candidates []driver.Candidate
	for _, role := range []struct {
		role     driver.Role
		variable string
		names    []string
	}{
		{driver.CCompiler, "CC", []string{"cc", "gcc", "clang"}},
		{driver.CXXCompiler, "CXX", []string{"c++", "g++", "clang++"}},
		{driver.Archiver, "AR", []string{"ar", "llvm-ar"}},
	} {
		add := func(name, reason string) {
			path, ok := toolchain.LookPath(name, dir, req.Env)
			if ok && !slices.ContainsFunc(candidates, func(c driver.Candidate) bool { return c.Role == role.role && c.Path == path }) {
				candidates = append(candidates, driver.Candidate{Role: role.role, Path: path, Reason: reason})
			}
		}
		if value := toolchain.Getenv(req.Env, role.variable); value != "" {
			add(programIn(value, dir, req.Env), "$"+role.variable)
		}
		for _, name := range role.names {
			add(name, "on PATH")
		}
	}
	return candidates, nil
}

// programIn takes the tool from a variable such as $CC, which may hold a path
// with spaces, or a launcher before the tool and flags after it.
func programIn(value, dir string, env []string) string {
	if _, ok := toolchain.LookPath(value, dir, env); ok {
		return value
	}
	words := strings.Fields(value)
	if len(words) > 2 && toolchain.ProgramName(words[0]) == "saggar" && words[1] == "cc" {
		words = words[2:]
	}
	for _, word := range words {
		if !slices.Contains([]string{"ccache", "sccache", "distcc", "icecc"}, toolchain.ProgramName(word)) {
			return word
		}
	}
	return value
}
