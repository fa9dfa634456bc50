package msvc

import (
	"strings"
	"sync"
)

// memo remembers the answers of probes. A failure is not remembered, since it
// may only mean that one caller gave up.
type memo[T any] struct {
	answers sync.Map // key → func() (T, error)
}

func (m *memo[T]) get(key []string, probe func() (T, error)) (T, error) {
	joined := strings.Join(key, "\x00")
	once, _ := m.answers.LoadOrStore(joined, sync.OnceValues(probe))
	answer, err := once.(func() (T, error))()
	if err != nil {
		m.answers.Delete(joined)
	}
	return answer, err
}
