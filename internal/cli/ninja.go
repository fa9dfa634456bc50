package cli

import (
	"github.com/spf13/cobra"

	"github.com/saggar-build/saggar/internal/cli/ninjacli"
	"github.com/saggar-build/saggar/toolchain"
)

// isNinjaName reports whether a program's name is one that ninja goes by.
func isNinjaName(program string) bool {
	name := toolchain.ProgramName(program)
	return name == "ninja" || name == "ninja-build"
}

func newNinja() *cobra.Command {
	return &cobra.Command{
		Use:                "ninja [ARGS...]",
		Short:              "Act as ninja, with its flags, output and exit codes",
		Example:            "  saggar ninja -C build -j8 all\n  saggar ninja -t compdb",
		DisableFlagParsing: true,
		RunE:               func(_ *cobra.Command, args []string) error { return exitCode(ninjacli.Main(args)) },
	}
}
