package msvc

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/plaintext"
)

// Find prefers the compilers that CC and CXX name, then the cl of a developer
// prompt, then those of Visual Studio, then clang-cl. Off Windows they all make
// code for another system, so only the variables count.
func (*msvc) Find(ctx context.Context, req driver.FindRequest) ([]driver.Candidate, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	var found []driver.Candidate
	add := func(role driver.Role, path, reason string) {
		if isFile(path) && !slices.ContainsFunc(found, func(c driver.Candidate) bool { return c.Role == role && c.Path == path }) {
			found = append(found, driver.Candidate{Role: role, Path: path, Reason: reason})
		}
	}
	addCompiler := func(program, reason string, roles ...driver.Role) {
		path, ok := toolchain.LookPath(program, dir, req.Env)
		if !ok || familyOf(path) == "" || kindOf(familyOf(path), nil) != driver.Compile {
			return
		}
		for _, role := range roles {
			add(role, path, reason)
		}
		// The link on PATH is often coreutils', so these come from beside it.
		add(driver.Linker, sibling(path, link, lldLink), reason+", its linker")
		add(driver.Archiver, sibling(path, lib, llvmLib), reason+", its librarian")
	}
	addCompiler(toolchain.Getenv(req.Env, "CXX"), "$CXX", driver.CXXCompiler)
	addCompiler(toolchain.Getenv(req.Env, "CC"), "$CC", driver.CCompiler)
	if onWindows {
		addCompiler(cl, "on PATH", driver.CCompiler, driver.CXXCompiler)
		for _, path := range installedCompilers(ctx, req.Env) {
			addCompiler(path, "found by vswhere", driver.CCompiler, driver.CXXCompiler)
		}
		addCompiler(clangCL, "on PATH", driver.CCompiler, driver.CXXCompiler)
	}
	return found, ctx.Err()
}

// sibling is the tool that goes with a compiler: clang-cl-16 has lld-link-16.
func sibling(compiler, microsoft, llvm string) string {
	dir, file := filepath.Split(compiler)
	if family := familyOf(compiler); family == clangCL {
		return dir + llvm + file[len(family):]
	}
	return dir + microsoft + file[len(cl):]
}

// installedCompilers returns the default cl of each Visual Studio, newest first.
func installedCompilers(ctx context.Context, env []string) []string {
	vswhere := filepath.Join(toolchain.Getenv(env, "ProgramFiles(x86)"), "Microsoft Visual Studio", "Installer", "vswhere.exe")
	if !filepath.IsAbs(vswhere) {
		return nil
	}
	output, err := toolchain.Probe(ctx, filepath.Dir(vswhere), env, vswhere,
		"-products", "*", "-prerelease", "-sort", "-utf8", "-nologo", "-property", "installationPath")
	if err != nil {
		return nil
	}
	machine := map[string]string{"amd64": "x64", "386": "x86", "arm64": "arm64"}[runtime.GOARCH]
	var compilers []string
	for line := range strings.Lines(string(output)) {
		vc := filepath.Join(strings.TrimSpace(strings.TrimPrefix(line, plaintext.Mark)), "VC")
		// An installation without the C++ tools has no such file.
		if version, err := os.ReadFile(filepath.Join(vc, "Auxiliary", "Build", "Microsoft.VCToolsVersion.default.txt")); err == nil {
			compilers = append(compilers, filepath.Join(vc, "Tools", "MSVC", strings.TrimSpace(decode(cl, version)), "bin", "Host"+machine, machine, "cl.exe"))
		}
	}
	return compilers
}
