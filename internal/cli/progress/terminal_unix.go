//go:build unix

package progress

import (
	"os"

	"golang.org/x/term"
)

func understandsEscapes(out *os.File) bool {
	_, named := os.LookupEnv("TERM")
	return named && term.IsTerminal(int(out.Fd()))
}
