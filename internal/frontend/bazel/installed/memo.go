package installed

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/toolchain"
)

// memoVersion is part of every key, so another layout is never read.
const memoVersion = "installed 1"

// probe asks another program something. Its answer, in JSON, holds for as long
// as the files and folders do not change, appear or disappear.
type probe func() (answer []byte, paths []string, err error)

type memo struct {
	Answer json.RawMessage
	Stamps map[string]files.Stamp
}

// recall decodes the answer that a probe gave in an earlier build, if it still
// holds, and otherwise runs the probe.
func (f *Finder) recall(key []string, ask probe, answer any) error {
	id := digest.Of([]byte(memoVersion + "\x00" + strings.Join(key, "\x00")))
	var m memo
	if data, ok := f.Memo.Memo(id); ok && json.Unmarshal(data, &m) == nil && m.holds() && json.Unmarshal(m.Answer, answer) == nil {
		return nil
	}
	start := time.Now()
	data, paths, err := ask()
	if err != nil {
		return err
	}
	m = memo{Answer: data, Stamps: map[string]files.Stamp{}}
	settled := true
	for _, path := range paths {
		path = toolchain.Abs(f.Dir, path)
		m.Stamps[path] = files.Stat(path)
		settled = settled && m.Stamps[path].SettledBy(start)
	}
	if encoded, err := json.Marshal(m); err == nil && settled {
		// Without the memo the next build only asks again.
		_ = f.Memo.PutMemo(id, encoded)
	}
	return json.Unmarshal(data, answer)
}

func (m memo) holds() bool {
	for path, was := range m.Stamps {
		if files.Stat(path) != was {
			return false
		}
	}
	return len(m.Stamps) > 0
}
