package shell

import (
	"runtime"
	"strings"

	"github.com/saggar-build/saggar/toolchain/winargs"
)

// Join writes a line for this system that runs commands in order until one
// fails. Parse reads it back.
func Join(commands ...[]string) string {
	parts := make([]string, len(commands))
	for i, args := range commands {
		if runtime.GOOS == "windows" {
			parts[i] = winargs.Join(args)
		} else {
			parts[i] = QuotePOSIX(args...)
		}
	}
	line := strings.Join(parts, " && ")
	if runtime.GOOS == "windows" && len(commands) > 1 {
		return `cmd.exe /C "` + line + `"`
	}
	return line
}

// QuotePOSIX writes words so that sh reads each as itself. It quotes only those
// that need it.
func QuotePOSIX(words ...string) string {
	var line strings.Builder
	for i, word := range words {
		if i > 0 {
			line.WriteByte(' ')
		}
		// A first word with = in it would set a variable.
		if word != "" && !strings.ContainsFunc(word, isSpecial) && (i > 0 || !strings.Contains(word, "=")) {
			line.WriteString(word)
		} else {
			line.WriteString("'" + strings.ReplaceAll(word, "'", `'\''`) + "'")
		}
	}
	return line.String()
}

func isSpecial(c rune) bool {
	return (c|0x20 < 'a' || c|0x20 > 'z') && (c < '+' || c > ':') && c != '_' && c != '=' && c != '@' && c != '%'
}
