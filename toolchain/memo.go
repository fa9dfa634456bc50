package toolchain

import (
	"strings"
	"sync"
)

// Memo remembers the answers of probes. The zero value is ready, and is safe for
// concurrent use.
type Memo[T any] struct {
	answers sync.Map // question → *func() (T, error)
}

// Get returns the answer to a question, which names all that it depends on.
// Parallel steps share one call of ask. A failure is not remembered, since it may
// only mean that one caller gave up.
func (m *Memo[T]) Get(question []string, ask func() (T, error)) (T, error) {
	key := strings.Join(question, "\x00")
	once, _ := m.answers.LoadOrStore(key, new(sync.OnceValues(ask)))
	answer, err := (*once.(*func() (T, error)))()
	if err != nil {
		m.answers.CompareAndDelete(key, once)
	}
	return answer, err
}
