package ninjacli

import (
	"os"

	"golang.org/x/term"
)

// terminal is what the output can show.
type terminal struct {
	// smart is set when a line can be written over.
	smart bool
	color bool
	// width is asked for each line, since windows get resized. 0 is unknown.
	width func() int
}

func detectTerminal(out *os.File) terminal {
	t := terminal{width: func() int {
		width, _, _ := term.GetSize(int(out.Fd()))
		return width
	}}
	t.smart = os.Getenv("TERM") != "dumb" && understandsEscapes(out)
	t.color = isSet("FORCE_COLOR") || !isSet("NO_COLOR") && (t.smart || isSet("CLICOLOR_FORCE"))
	return t
}

func isSet(variable string) bool {
	value, ok := os.LookupEnv(variable)
	return ok && value != "0"
}
