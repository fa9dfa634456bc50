// Package toolchain finds and identifies tools, and pins the environment that
// they run in. Drivers share it with Saggar, so both search the same way.
package toolchain

import (
	"runtime"
	"strings"
)

// LookupEnv returns the value of a variable in a list of NAME=value entries.
// The last entry wins, as it does for a process.
func LookupEnv(env []string, name string) (string, bool) {
	for i := len(env) - 1; i >= 0; i-- {
		if key, value, ok := strings.Cut(env[i], "="); ok && sameVariable(key, name) {
			return value, true
		}
	}
	return "", false
}

// Getenv is LookupEnv for callers to whom unset and empty are alike.
func Getenv(env []string, name string) string {
	value, _ := LookupEnv(env, name)
	return value
}

// Setenv returns a copy of env in which each NAME=value entry replaces any
// earlier one of that name.
func Setenv(env []string, entries ...string) []string {
	merged := make([]string, 0, len(env)+len(entries))
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		if _, replaced := LookupEnv(entries, name); !replaced {
			merged = append(merged, entry)
		}
	}
	return append(merged, entries...)
}

// Select returns the entries of env that have one of the names. A name that
// ends in * stands for every variable with that prefix.
func Select(env, names []string) []string {
	var selected []string
	for _, entry := range env {
		key, _, _ := strings.Cut(entry, "=")
		for _, name := range names {
			prefix, wild := strings.CutSuffix(name, "*")
			if sameVariable(key, name) || wild && len(key) >= len(prefix) && sameVariable(key[:len(prefix)], prefix) {
				selected = append(selected, entry)
				break
			}
		}
	}
	return selected
}

func sameVariable(a, b string) bool {
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}
