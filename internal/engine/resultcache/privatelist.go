package resultcache

import (
	"os"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/internal/base/digest"
)

// privateLine, with the format's version, starts each line. A digest follows.
const privateLine = "saggar private 1 "

// PrivateList is a build folder's list of the content that private steps wrote there.
// Their outputs stay up to date when the home's marks are evicted, or another home is
// used. A nil one holds nothing. It is safe for concurrent use.
type PrivateList struct {
	Path string

	load   sync.Once
	listed sync.Map
}

func (l *PrivateList) has(content digest.Digest) bool {
	if l == nil {
		return false
	}
	l.load.Do(func() {
		text, _ := os.ReadFile(l.Path)
		for line := range strings.Lines(string(text)) {
			var sum digest.Digest
			if sum.UnmarshalText([]byte(strings.TrimSpace(strings.TrimPrefix(line, privateLine)))) == nil {
				l.listed.Store(sum, true)
			}
		}
	})
	_, ok := l.listed.Load(content)
	return ok
}

// add leaves it to the home's marks if the folder cannot be written.
func (l *PrivateList) add(content digest.Digest) {
	if l == nil || l.has(content) {
		return
	}
	l.listed.Store(content, true)
	if file, err := os.OpenFile(l.Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666); err == nil {
		_, _ = file.WriteString(privateLine + content.String() + "\n")
		_ = file.Close()
	}
}
