package cli

import (
	"github.com/spf13/cobra"

	"github.com/saggar-build/saggar/internal/cli/format"
	"github.com/saggar-build/saggar/internal/inspect/recorddiff"
	"github.com/saggar-build/saggar/internal/store/record"
)

func newDiff() *cobra.Command {
	var (
		flags  inspectFlags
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
		Args: atMost(2),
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
			return flags.print(cmd, format.Diff{Before: pair[0].Build, After: pair[1].Build, Report: recorddiff.Builds(pair[0], pair[1]), Inputs: inputs})
		},
	}
	flags.addFlags(cmd)
	cmd.Flags().BoolVar(&inputs, "inputs", false, "list every input that differs")
	return cmd
}
