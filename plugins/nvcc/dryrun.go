package nvcc

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// dryRun is what nvcc says that it would do for a command.
type dryRun struct {
	// warnings are nvcc's own, which it prints before it runs anything.
	warnings string
	// env holds the variables that it sets for its commands.
	env []string
	// commands are in order. Where nvcc itself writes the depfile there is a nil.
	commands [][]string
}

var (
	assignmentPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w+=`) })
	// With --threads, nvcc holds a command's messages back until it ends.
	capturePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(` > \S+/tmpxft_[\w-]+_stdout 2>\S+/tmpxft_[\w-]+_stderr *$`)
	})
)

// askDryRun asks about a command that may name driver.Scratch.
func askDryRun(ctx context.Context, command driver.Command) (dryRun, error) {
	scratch, err := os.MkdirTemp("", "saggar-")
	if err != nil {
		return dryRun{}, err
	}
	defer os.RemoveAll(scratch)
	place := func(texts []string) (placed []string) {
		for _, text := range texts {
			placed = append(placed, strings.ReplaceAll(text, driver.Scratch, scratch))
		}
		return placed
	}
	output, err := toolchain.Probe(ctx, command.Dir, place(command.Env), append(place(command.Args), "--dryrun")...)
	if err != nil {
		return dryRun{}, err
	}
	return readDryRun(strings.ReplaceAll(string(output), scratch, driver.Scratch))
}

// readDryRun fails on any line that is not plainly a warning, a variable or one command.
func readDryRun(output string) (run dryRun, err error) {
	threaded := false
	for line := range strings.Lines(output) {
		text, listed := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "#$ ")
		switch {
		case !listed && strings.HasPrefix(line, "nvcc warning") && len(run.commands) == 0:
			run.warnings += line
		case listed && assignmentPattern().MatchString(text) && len(run.commands) == 0:
			run.env = toolchain.Setenv(run.env, text)
		case listed && strings.HasPrefix(text, "-- Filter Dependencies -- > "):
			run.commands = append(run.commands, nil)
		default:
			rest, inVariable := strings.CutPrefix(capturePattern().ReplaceAllString(text, ""), `"$CICC_PATH/cicc" `)
			words, err := dialect{}.shellWords(rest)
			if inVariable {
				words = slices.Insert(words, 0, toolchain.Getenv(run.env, "CICC_PATH")+"/cicc")
			}
			if err != nil || !listed || len(words) == 0 || strings.Contains(rest, "$") || assignmentPattern().MatchString(text) {
				return dryRun{}, fmt.Errorf("the driver does not follow this line of nvcc's: %s", text)
			}
			run.commands, threaded = append(run.commands, words), threaded || capturePattern().MatchString(text)
		}
	}
	if threaded {
		// Its threads list their commands in any order.
		slices.SortStableFunc(run.commands, func(a, b []string) int { return cmp.Or(rank(a)-rank(b), slices.Compare(a, b)) })
	}
	return run, nil
}

// rank puts a command after those whose files it may read.
func rank(args []string) int {
	switch {
	case slices.Contains(args, "-E"):
		return 0
	case args == nil:
		return 1
	}
	phases := []string{frontEndPhase, ciccPhase, ptxasPhase, fatbinaryPhase}
	if at := slices.Index(phases, filepath.Base(args[0])); at >= 0 {
		return 2 + at
	}
	return 2 + len(phases)
}

// scratchFiles lists the intermediate files that a command names.
func scratchFiles(args []string) (paths []string) {
	for _, arg := range args {
		if at := strings.Index(arg, driver.Scratch+"/"); at >= 0 {
			paths = append(paths, arg[at:])
		}
	}
	return paths
}

// valueOf returns the word that follows a flag, or is joined to it by =, or "".
func valueOf(args []string, flag string) string {
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, flag+"="); ok {
			return value
		} else if arg == flag && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}

// replaced returns args with old replaced in each.
func replaced(args []string, old, with string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		args[i] = strings.ReplaceAll(arg, old, with)
	}
	return args
}
