package progress

import (
	"os"

	"golang.org/x/sys/windows"
)

// understandsEscapes also tells a console to, if it can.
func understandsEscapes(out *os.File) bool {
	console := windows.Handle(out.Fd())
	var mode uint32
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
