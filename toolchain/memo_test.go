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
	if _, err := memo.Get([]string{"a", "b"}, func() (int32, error) { return 0, errors.New("gave up") }); err == nil {
		t.Fatal("the failure was lost")
	}
	var asked atomic.Int32
	ask := func() (int32, error) { return asked.Add(1), nil }
	var steps sync.WaitGroup
	for range 8 {
		steps.Go(func() {
			if answer, err := memo.Get([]string{"a", "b"}, ask); answer != 1 || err != nil {
				t.Errorf("got %d, %v; want the first answer", answer, err)
			}
		})
	}
	steps.Wait()
	if answer, _ := memo.Get([]string{"ab"}, ask); answer != 2 {
		t.Errorf("another question got the answer %d", answer)
	}
}
