package msvc

import (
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
	return account, cmp.Or(err, d.hiddenInputs(job, reads))
}

// accountHeaders returns as much as it knows, along with any error.
func (d *msvc) accountHeaders(ctx context.Context, req driver.AccountRequest, job compileJob) (driver.Account, error) {
	var account driver.Account
	prefix, err := d.includePrefix(ctx, req.Tool, req.Command.Env)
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
	listed, err := toolchain.Probe(ctx, req.Command.Dir, probeEnv(req.Command.Env), args...)
	if err != nil {
		return listed, fmt.Errorf("cannot list the headers: %w", errors.Unwrap(err))
	}
	return listed, nil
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

// hiddenInputs says what the object depends on that no list of files can hold.
func (d *msvc) hiddenInputs(j compileJob, reads []string) error {
	if uses := d.scanner.Read(j.command.Dir, reads).Clock(j.defines()); len(uses) > 0 {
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
