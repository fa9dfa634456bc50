package cli

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/saggar-build/saggar/internal/compare"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/view"
)

func newDiff() *cobra.Command {
	var (
		flags  reading
		inputs bool
	)
	cmd := &cobra.Command{
		Use:   "diff [A [B]]",
		Short: "Show what differs between two builds",
		Long: `Compare the steps that two builds share: their tools, flags, variables, inputs
and outputs. A and B are ids from 'saggar log', or files from 'saggar export'.
B is by default the latest build that ran a step, and A the one before it.`,
		Example: `  saggar diff
  saggar diff d2ng6q9jhykd d2ng6qwchj0a
  saggar diff ci.saggar         another machine's build against your latest`,
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			var pair [2]*record.Record
			for i := range pair {
				var err error
				if i < len(args) {
					pair[i], err = flags.build(args[i])
				} else {
					pair[i], err = flags.recentBuild(1 - i)
				}
				if err != nil {
					return err
				}
			}
			return flags.print(cmd, view.Diff{Before: pair[0].Build, After: pair[1].Build, Report: compare.Builds(pair[0], pair[1]), Inputs: inputs})
		},
	}
	flags.addFlags(cmd)
	cmd.Flags().BoolVar(&inputs, "inputs", false, "list every input that differs")
	return cmd
}

func newExport() *cobra.Command {
	var (
		flags reading
		path  string
	)
	cmd := &cobra.Command{
		Use:   "export [BUILD] -o FILE",
		Short: "Write a build's record to a file, to compare on another machine",
		Long: `Write the record of a build, by default the latest that ran a step, to one file
that 'saggar diff' and 'saggar report' read. It holds commands, paths, variables
and digests, with secrets masked. It holds no source, and nothing that steps printed.`,
		Example: `  saggar export -o ci.saggar`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			build, err := flags.chosenBuild(args)
			if err != nil {
				return err
			}
			if path == "" {
				return errors.New("name the file to write with -o")
			}
			return flags.save(cmd, build.ID, path, build.Export)
		},
	}
	addDirectoryFlag(cmd, &flags.dir)
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to `FILE`")
	return cmd
}

// chosenBuild opens the build that an optional argument names.
func (r *reading) chosenBuild(args []string) (*record.Record, error) {
	if len(args) == 0 {
		return r.recentBuild(0)
	}
	return r.build(args[0])
}

// build opens an exported file, or else the record that has an id.
func (r *reading) build(name string) (*record.Record, error) {
	build, err := record.Import(name)
	if !errors.Is(err, fs.ErrNotExist) {
		return build, err
	}
	settings, err := r.settings()
	if err != nil {
		return nil, err
	}
	if build, err = record.Open(settings.Home, name); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%q is neither a file nor the id of a build; 'saggar log --all' lists the builds", name)
	}
	return build, err
}

// recentBuild opens one of the latest builds that had something to do: the very
// latest if back is 0.
func (r *reading) recentBuild(back int) (*record.Record, error) {
	history, err := r.history()
	if err != nil {
		return nil, err
	}
	missing := errors.New("no build that ran a step is on record")
	for build := range history.Nearest() {
		if build.Counts.Total() == 0 {
			continue
		}
		if back--; back < 0 {
			r.noteElsewhere(history, build)
			return r.build(build.ID)
		}
		missing = errors.New("only one build that ran a step is on record here; name the two to compare")
	}
	return nil, missing
}
