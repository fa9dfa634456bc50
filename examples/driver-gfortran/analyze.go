package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// harmless matches the flags that are known to name no file and to depend on
// nothing but their text. Listing what is safe keeps a new flag from making the
// cache wrong: its commands are opaque until they are listed.
var harmless = regexp.MustCompile(`^-(O[0-3sg]?|g[0-3]?|[DU].+|W[^,]+|w|pedantic|std=.+|` +
	`f(no-)?(PIC|pic|openmp|implicit-none|backtrace|check=.+|default-\w+-8|(free|fixed)-(form|line-length-\w+)))$`)

const depfileName = "/dependencies.d"

// compile is a command that turns one source into an object.
type compile struct {
	source, object string
	// folders are searched for modules and included files.
	folders      []string
	preprocesses bool
}

func parse(command driver.Command) (compile, error) {
	var c compile
	compiles := false
	for args := command.Args[1:]; len(args) > 0; args = args[1:] {
		switch arg := args[0]; {
		case arg == "-c":
			compiles = true
		case arg == "-cpp":
			c.preprocesses = true
		case arg == "-o" && len(args) > 1:
			c.object, args = args[1], args[1:]
		case (arg == "-I" || arg == "-J") && len(args) > 1:
			c.folders, args = append(c.folders, args[1]), args[1:]
		case len(arg) > 2 && (arg[:2] == "-I" || arg[:2] == "-J"):
			c.folders = append(c.folders, arg[2:])
		case harmless.MatchString(arg):
		case c.source == "" && !strings.HasPrefix(arg, "-") && strings.HasPrefix(strings.ToLower(filepath.Ext(arg)), ".f"):
			c.source = arg
			c.preprocesses = c.preprocesses || strings.HasPrefix(filepath.Ext(arg), ".F")
		default:
			return c, fmt.Errorf("the gfortran driver does not know %s", arg)
		}
	}
	if !compiles || c.source == "" {
		return c, errors.New("it is not the compile of one Fortran source")
	}
	c.object = cmp.Or(c.object, strings.TrimSuffix(filepath.Base(c.source), filepath.Ext(c.source))+".o")
	for _, variable := range []string{"CPATH", "C_INCLUDE_PATH"} {
		c.folders = append(c.folders, filepath.SplitList(toolchain.Getenv(command.Env, variable))...)
	}
	return c, nil
}

func (gfortran) Analyze(_ context.Context, req driver.AnalyzeRequest) (driver.Plan, error) {
	c, err := parse(req.Command)
	if err != nil {
		return driver.Plan{Opaque: err.Error()}, nil
	}
	plan := driver.Plan{
		Kind: driver.Compile, Args: req.Command.Args, Source: c.source,
		Inputs: []string{c.source}, Outputs: []driver.Output{{Path: c.object}}, SearchDirs: c.folders,
	}
	// Only the preprocessor lists files, and turning it on can change a source's meaning.
	if c.preprocesses {
		plan.Args = slices.Concat(plan.Args, listingFlags(driver.Scratch))
	} else if !req.Observed {
		plan.Uncacheable = "without -cpp, gfortran does not list the files that it reads"
	}
	return plan, nil
}

func listingFlags(scratch string) []string { return []string{"-MD", "-MF", scratch + depfileName} }
