package cli

import "github.com/spf13/cobra"

func newExport() *cobra.Command {
	var (
		flags inspectFlags
		path  string
	)
	cmd := &cobra.Command{
		Use:   "export [BUILD] -o FILE",
		Short: "Write a build's record to a file, to compare on another machine",
		Long: `Write the record of a build, by default the latest that ran a step, to one file
that 'saggar diff' and 'saggar report' read. It holds commands, paths, variables
and digests, with secrets masked. It holds no source, and nothing that steps printed.`,
		Example: `  saggar export -o ci.saggar`,
		Args:    atMost(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if path == "" {
				return usageError(cmd, "name the file to write with -o", "")
			}
			build, err := flags.chosenBuild(args)
			if err != nil {
				return err
			}
			return flags.save(cmd, build.ID, path, build.Export)
		},
	}
	addFolderFlag(cmd, &flags.dir)
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to `FILE`; - is standard output")
	return cmd
}
