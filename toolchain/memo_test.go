package toolchain_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/saggar-build/saggar/toolchain"
)

func TestMemoAsksUntilItHasAnAnswer(t *testing.T) {
	var memo toolchain.Memo[int32]
	var asked atomic.Int32
	ask := func() (int32, error) {
		if n := asked.Add(1); n > 1 {
			return n, nil
		}
		return 0, errors.New("gave up")
	}
	if _, err := memo.Get([]string{"a", "b"}, ask); err == nil {
		t.Fatal("the failure was lost")
	}
	var steps sync.WaitGroup
	for range 8 {
		steps.Go(func() {
			if answer, err := memo.Get([]string{"a", "b"}, ask); answer != 2 || err != nil {
				t.Errorf("got %d, %v; want the first answer", answer, err)
			}
		})
	}
	steps.Wait()
	if answer, _ := memo.Get([]string{"ab"}, ask); answer != 3 {
		t.Errorf("another question got the answer %d", answer)
	}
}
