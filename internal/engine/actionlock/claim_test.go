package actionlock

import (
	"testing"

	"github.com/saggar-build/saggar/internal/base/digest"
)

func TestOneStepOfAProcessHasAClaim(t *testing.T) {
	table, key := Open(""), digest.Of([]byte("a"))
	release := table.Try(key)
	if release == nil || table.Try(key) != nil || table.Try(digest.Of([]byte("b"))) == nil {
		t.Fatal("a claim is not to be had exactly once")
	}
	if release(); table.Try(key) == nil {
		t.Error("a released claim is still held")
	}
}
