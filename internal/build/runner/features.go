package runner

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/saggar-build/saggar/internal/base/codec"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/exec/sandbox"
)

// Finding out what the sandbox can do takes a process, which would double the time
// of a Command that the cache serves. So a Command is planned by what the last one
// that ran found. If that is out of date, a hit is still a true result; a run that
// was to be observed and was not is never stored; and either run mends the memo.

func featuresKey() digest.Digest {
	host, _ := os.Hostname()
	return digest.Of(fmt.Append(nil, "sandbox features 1\x00", host, " ", os.Geteuid()))
}

func (s *Session) rememberedFeatures() func() sandbox.Features {
	return sync.OnceValue(func() sandbox.Features {
		data, _ := s.cache.Memo(featuresKey())
		d := codec.NewDecoder(data)
		reason := func() error {
			if text := d.Text(); text != "" {
				return errors.New(text)
			}
			return nil
		}
		if f := (sandbox.Features{Observe: reason(), Offline: reason(), Confine: reason(), DropsPrivileges: d.Bool()}); d.OK() {
			return f
		}
		return s.executor.Features()
	})
}

func (s *Session) rememberFeatures() {
	var e codec.Encoder
	f := s.executor.Features()
	for _, reason := range []error{f.Observe, f.Offline, f.Confine} {
		if reason == nil {
			reason = errors.New("")
		}
		e.Text(reason.Error())
	}
	e.Bool(f.DropsPrivileges)
	if old, _ := s.cache.Memo(featuresKey()); !slices.Equal(old, e.Data) {
		// Without the memo the next command only finds out again.
		_ = s.cache.PutMemo(featuresKey(), e.Data)
	}
}
