//go:build unix

package ui

import (
	"os"

	"golang.org/x/term"
)

func understandsEscapes(out *os.File) bool {
	_, named := os.LookupEnv("TERM")
	return named && term.IsTerminal(int(out.Fd()))
}
