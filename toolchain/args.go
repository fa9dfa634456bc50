package toolchain

import (
	"slices"
	"strings"
)

// Operands spells paths so that no tool takes one for an option or a response file.
func Operands(paths ...string) []string {
	args := slices.Clone(paths)
	for i, path := range args {
		if strings.HasPrefix(path, "-") || strings.HasPrefix(path, "@") {
			args[i] = "./" + path
		}
	}
	return args
}

// PrecedeEach puts a flag, as a separate argument, before each value.
func PrecedeEach(flag string, values []string) []string {
	var args []string
	for _, value := range values {
		args = append(args, flag, value)
	}
	return args
}
