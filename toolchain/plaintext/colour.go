package plaintext

import (
	"regexp"
	"strings"
	"sync"
)

// decorations are control sequences, and the ends of a hyperlink.
var decorations = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|\x1b\]8;[^\a\x1b]*(?:\a|\x1b\\)`)
})

// Uncoloured returns what a tool printed, without the colours and links that it
// meant for a terminal.
func Uncoloured(output string) string {
	if !strings.Contains(output, "\x1b") {
		return output
	}
	return decorations().ReplaceAllString(output, "")
}
