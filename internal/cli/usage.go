package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/saggar-build/saggar/internal/base/typo"
)

// usageError is a mistake on the command line. It ends with what was probably meant,
// or else with where to look.
func usageError(cmd *cobra.Command, mistake, meant string) error {
	if meant != "" {
		return fmt.Errorf("%s; did you mean '%s'?", mistake, meant)
	}
	return fmt.Errorf("%s; see '%s --help'", mistake, cmd.CommandPath())
}

// flagError rewords the errors of the flag parser.
func flagError(cmd *cobra.Command, err error) error {
	// After a mistyped command, every flag is unknown.
	if args := cmd.Flags().Args(); cmd.HasSubCommands() && len(args) > 0 {
		return onlySubcommands(cmd, args)
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if letters := unknown.GetSpecifiedShortnames(); strings.HasPrefix(letters, "//") {
			return usageError(cmd, "unknown flag: -"+letters, "-- -"+letters)
		} else if letters != "" {
			return usageError(cmd, "unknown flag: -"+unknown.GetSpecifiedName(), "")
		}
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				names = append(names, flag.Name)
			}
		})
		if meant := typo.Nearest(unknown.GetSpecifiedName(), names); meant != "" {
			return usageError(cmd, err.Error(), "--"+meant)
		}
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && errors.Is(err, strconv.ErrSyntax) {
		wanted := "a number from 0 up"
		if invalid.GetFlag().Value.Type() == "bool" {
			wanted = "no value"
		}
		return usageError(cmd, fmt.Sprintf("--%s takes %s, not %q", invalid.GetFlag().Name, wanted, invalid.GetValue()), "")
	}
	return usageError(cmd, err.Error(), "")
}

// onlySubcommands is for a command that groups others.
func onlySubcommands(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return usageError(cmd, fmt.Sprintf("unknown command %q", args[0]), suggestCommand(cmd, args[0]))
}

// suggestCommand also looks into the groups below cmd, for that very word, so that
// "saggar clean" leads to "saggar tool clean".
func suggestCommand(cmd *cobra.Command, word string) string {
	if word == "version" {
		return cmd.Root().Name() + " --version"
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if inner, rest, _ := sub.Find([]string{word}); len(rest) == 0 {
			return inner.CommandPath()
		}
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	if name := typo.Nearest(word, names); name != "" {
		return cmd.CommandPath() + " " + name
	}
	return ""
}

// atMost accepts up to n arguments.
func atMost(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > n {
			return usageError(cmd, fmt.Sprintf("unexpected argument %q", args[n]), "")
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
		return usageError(cmd, "give one step: an output, a source or an id", "")
	}
}
