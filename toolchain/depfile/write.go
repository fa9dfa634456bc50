package depfile

import "strings"

var escapes = strings.NewReplacer(" ", `\ `, "#", `\#`, "$", "$$")

// Escape spells a path as compilers do in a depfile.
func Escape(path string) string { return escapes.Replace(path) }

// Format returns a depfile with one rule.
func Format(target string, inputs []string) []byte {
	text := []byte(Escape(target) + ":")
	for _, input := range inputs {
		text = append(append(text, " \\\n  "...), Escape(input)...)
	}
	return append(text, '\n')
}
