package cli

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/saggar-build/saggar/internal/typo"
)

// misuse is a mistake on the command line. It ends with what was probably meant,
// or else with where to look.
func misuse(cmd *cobra.Command, mistake, meant string) error {
	if meant != "" {
		return fmt.Errorf("%s; did you mean '%s'?", mistake, meant)
	}
	return fmt.Errorf("%s; see '%s --help'", mistake, cmd.CommandPath())
}

// flagMistake rewords the errors of the flag parser.
func flagMistake(cmd *cobra.Command, err error) error {
	// After a mistyped command, every flag is unknown.
	if args := cmd.Flags().Args(); cmd.HasSubCommands() && len(args) > 0 {
		return onlySubcommands(cmd, args)
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if unknown.GetSpecifiedShortnames() != "" {
			return misuse(cmd, "unknown flag: -"+unknown.GetSpecifiedName(), "")
		}
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				names = append(names, flag.Name)
			}
		})
		if meant := typo.Nearest(unknown.GetSpecifiedName(), names); meant != "" {
			return misuse(cmd, err.Error(), "--"+meant)
		}
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && errors.Is(err, strconv.ErrSyntax) {
		wanted := "a number from 0 up"
		if invalid.GetFlag().Value.Type() == "bool" {
			wanted = "no value"
		}
		return misuse(cmd, fmt.Sprintf("--%s takes %s, not %q", invalid.GetFlag().Name, wanted, invalid.GetValue()), "")
	}
	return misuse(cmd, err.Error(), "")
}

// onlySubcommands is for a command that groups others. It looks through the
// groups within too, so that "saggar clean" leads to "saggar tool clean".
func onlySubcommands(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	paths := map[string]string{}
	offer := func(name, path string) {
		if paths[name] == "" {
			names, paths[name] = append(names, name), path
		}
	}
	if cmd.Version != "" {
		offer("version", cmd.CommandPath()+" --version")
	}
	for queue := []*cobra.Command{cmd}; len(queue) > 0; queue = queue[1:] {
		for _, sub := range queue[0].Commands() {
			if sub.IsAvailableCommand() {
				offer(sub.Name(), sub.CommandPath())
				queue = append(queue, sub)
			}
		}
	}
	return misuse(cmd, fmt.Sprintf("unknown command %q", args[0]), paths[typo.Nearest(args[0], names)])
}

// atMost accepts up to n arguments.
func atMost(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > n {
			return misuse(cmd, fmt.Sprintf("unexpected argument %q", args[n]), "")
		}
		return nil
	}
}

// stepArgument accepts one STEP, or none if it is optional.
func stepArgument(optional bool) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && args[0] != "" || len(args) == 0 && optional {
			return nil
		}
		return misuse(cmd, "give one step: an output, a source or an id", "")
	}
}
