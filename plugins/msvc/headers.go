package msvc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/depfile"
	"github.com/saggar-build/saggar/toolchain/include"
)

const (
	showIncludes = "/showIncludes"
	// listingVariable tells the account that the option is the plan's own.
	listingVariable = "SAGGAR_LISTS_INCLUDES"
)

// listing is where the headers of a compile that is not observed come from.
type listing int

const (
	// ownListing is the command's own /showIncludes, which stays in its output.
	ownListing listing = iota
	// addedListing is a /showIncludes that the plan adds and the account removes.
	addedListing
	// secondPass preprocesses the source again, where adding the option would
	// change what the command writes: debug information holds the command line,
	// and a depfile or a listing for the user would gain the system's headers.
	secondPass
)

func (j compileJob) listing() listing {
	switch {
	case j.last(roleShowIncludes).name == showIncludes[1:]:
		return ownListing
	case j.hasDebugInfo() || j.has(roleShowIncludes, roleDepfileSwitch):
		return secondPass
	}
	return addedListing
}

func (d *msvc) accountCompile(ctx context.Context, req driver.AccountRequest, line commandLine) (driver.Account, error) {
	job, err := newCompileJob(req.Tool, req.Command, line.args)
	if err != nil {
		return driver.Account{}, err
	}
	var account driver.Account
	reads := req.Reads
	if !req.Observed {
		account, err = d.accountHeaders(ctx, req, job)
		reads = account.Reads
	}
	return account, cmp.Or(err, d.hiddenInputs(job, reads), leakedRoot(req, line))
}

// accountHeaders returns as much as it knows, along with any error.
func (d *msvc) accountHeaders(ctx context.Context, req driver.AccountRequest, job compileJob) (driver.Account, error) {
	var account driver.Account
	prefix, err := d.includePrefix(ctx, req)
	if err != nil {
		return account, err
	}
	listed := req.Output
	var doubt error
	switch {
	case job.listing() != ownListing:
		listed, doubt = listAgain(ctx, req, job)
	case toolchain.Getenv(req.Command.Env, listingVariable) != "":
		_, account.Output = depfile.ShowIncludes(req.Output, prefix)
		account.Rewritten = true
	}
	dirs, err := d.includeDirs(ctx, job)
	headers, includers := job.readListing(listed, prefix)
	found := d.scanner.Explain(include.Compile{
		Dir:       req.Command.Dir,
		Sources:   []string{job.source},
		Forced:    job.values(roleForcedInclude),
		Defines:   job.defines(),
		Dirs:      dirs,
		Includers: includers,
	}, headers)
	account.Reads, account.Absent = found.Reads, found.Absent
	if found.Unknown != "" {
		doubt = errors.New(found.Unknown)
	}
	return account, cmp.Or(err, doubt)
}

// listAgain returns the output of the second pass.
func listAgain(ctx context.Context, req driver.AccountRequest, job compileJob) ([]byte, error) {
	args := job.preprocessArgs(filepath.Join(req.Scratch, "source.i"), showIncludes)
	args[0] = req.Tool.Path
	args, files, err := fit(req.Tool.Family, args, req.Command.Dir, req.Scratch)
	for _, file := range files {
		err = os.WriteFile(file.Path, file.Content, 0o600)
	}
	if err != nil {
		return nil, err
	}
	// The arguments already hold what the variables add.
	listed, err := toolchain.Probe(ctx, req.Command.Dir, toolchain.Setenv(req.Command.Env, "CL=", "_CL_="), args...)
	if err != nil {
		return listed, fmt.Errorf("cannot list the headers: %w", errors.Unwrap(err))
	}
	return listed, nil
}

// readListing returns the headers that /showIncludes printed. From their
// indentation it also returns, for each folder, the folders of the files that
// were open around it.
func (j compileJob) readListing(listed []byte, prefix string) (headers []string, includers map[string][]string) {
	includers = map[string][]string{}
	open := []string{toolchain.Folder(toolchain.Abs(j.command.Dir, j.source))}
	if j.has(roleForcedInclude) {
		open = append([]string{j.command.Dir}, open...)
	}
	outermost := len(open)
	var seen pathSet
	for line := range bytes.Lines(listed) {
		indented, ok := bytes.CutPrefix(bytes.TrimRight(line, "\r\n"), []byte(prefix))
		if !ok {
			continue
		}
		text := bytes.TrimLeft(indented, " ")
		header := j.pathOf(text)
		seen.add(header)
		folder := toolchain.Folder(header)
		open = open[:min(len(open), outermost+len(indented)-len(text))]
		for _, outer := range open {
			if outer != folder && !slices.Contains(includers[folder], outer) {
				includers[folder] = append(includers[folder], outer)
			}
		}
		open = append(open, folder)
	}
	return seen.paths, includers
}

// pathOf decodes a listed path. cl prints in the console's code page, or without
// a console in the ANSI one. A path that survives neither cannot be read later,
// which keeps the result out of the cache.
func (j compileJob) pathOf(text []byte) string {
	path := toolchain.Abs(j.command.Dir, string(text))
	if j.tool.Family == clangCL || !bytes.ContainsFunc(text, func(r rune) bool { return r > 0x7f }) {
		return path
	}
	for _, decoded := range []string{fromConsole(text), fromANSI(text)} {
		if decoded = toolchain.Abs(j.command.Dir, decoded); isFile(decoded) {
			return decoded
		}
	}
	return path
}

// defines are those of /D, where # may stand for =.
func (j compileJob) defines() []string {
	defines := j.values(roleDefine)
	for i, define := range defines {
		if at := strings.IndexAny(define, "#="); at >= 0 {
			defines[i] = define[:at] + "=" + define[at+1:]
		}
	}
	return defines
}

// includePrefix is how the compiler starts a line of /showIncludes. cl
// translates it, into a code page that depends on the console, so it is learned
// anew by each process from a source with one known header.
func (d *msvc) includePrefix(ctx context.Context, req driver.AccountRequest) (string, error) {
	if req.Tool.Family == clangCL {
		return depfile.EnglishPrefix, nil
	}
	return d.prefixes.get([]string{req.Tool.Path, toolchain.Getenv(req.Command.Env, "VSLANG")}, func() (string, error) {
		const source, header = "saggar_probe.c", "saggar_probe.h"
		for file, content := range map[string]string{source: `#include "` + header + `"`, header: "int probe;"} {
			if err := os.WriteFile(filepath.Join(req.Scratch, file), []byte(content+"\n"), 0o600); err != nil {
				return "", err
			}
		}
		env := toolchain.Setenv(req.Command.Env, "CL=", "_CL_=")
		output, err := toolchain.Probe(ctx, req.Scratch, env, req.Tool.Path, "/nologo", showIncludes, "/c", source)
		for line := range strings.Lines(string(output)) {
			// Every translation ends in a colon and spaces. A drive's colon has none.
			end := strings.LastIndex(line, ": ") + len(": ")
			if end >= len(": ") && strings.HasSuffix(strings.TrimSpace(line), header) {
				return line[:len(line)-len(strings.TrimLeft(line[end:], " "))], nil
			}
		}
		return "", cmp.Or(err, errors.New("cannot tell how this cl lists its headers"))
	})
}

// hiddenInputs says what the object depends on that no list of files can hold.
func (d *msvc) hiddenInputs(j compileJob, reads []string) error {
	if uses := d.scanner.Clock(j.command.Dir, reads, j.defines()); len(uses) > 0 {
		return fmt.Errorf("%s uses %s", cmp.Or(uses[0].File, "the command line"), uses[0].Macro)
	}
	if j.tool.Family != cl {
		return nil
	}
	if slices.ContainsFunc(reads, func(path string) bool { return hasExtension(path, ".tlh") }) {
		return errors.New("the source imports a type library")
	}
	// From C++20 cl finds the modules in its folder without being told.
	if slices.ContainsFunc(j.compileLine, func(arg compileArg) bool {
		return arg.name == "std:" && arg.value != "c++14" && arg.value != "c++17"
	}) && !j.isC {
		if modules, _ := fs.Glob(os.DirFS(j.command.Dir), "*.ifc"); len(modules) > 0 {
			return fmt.Errorf("the source may import %s", modules[0])
		}
	}
	return nil
}

// leakedRoot finds a root that a prefix map missed, as in the name of a lambda's
// type. The objects that are relocated are never compressed.
func leakedRoot(req driver.AccountRequest, line commandLine) error {
	if !req.Plan.Relocated || req.ExitCode != 0 {
		return nil
	}
	object, err := os.ReadFile(toolchain.Abs(req.Command.Dir, req.Plan.Outputs[0].Path))
	if err != nil {
		return err
	}
	for _, arg := range line.args {
		mapping, ok := strings.CutPrefix(arg, prefixMap)
		if root, _, _ := strings.Cut(mapping, "="); ok && bytes.Contains(object, []byte(root)) {
			return fmt.Errorf("the object names %s in spite of relocation", root)
		}
	}
	return nil
}
