package progress

import (
	"os"

	"golang.org/x/term"
)

// Terminal is what the output can show.
type Terminal struct {
	// Smart is set when a line can be written over.
	Smart bool
	Color bool
	// Width is asked for each line, since windows get resized. 0 is unknown.
	Width func() int
}

// DetectTerminal applies ninja's rules for colour and for writing over lines.
func DetectTerminal(out *os.File) Terminal {
	t := Terminal{Width: func() int {
		width, _, _ := term.GetSize(int(out.Fd()))
		return width
	}}
	t.Smart = os.Getenv("TERM") != "dumb" && understandsEscapes(out)
	t.Color = isSet("FORCE_COLOR") || !isSet("NO_COLOR") && (t.Smart || isSet("CLICOLOR_FORCE"))
	return t
}

func isSet(variable string) bool {
	value, ok := os.LookupEnv(variable)
	return ok && value != "0"
}
