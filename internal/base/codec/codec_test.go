package codec

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

func TestValuesComeBackAndTruncationShows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bytesOf := rapid.Map(rapid.SliceOf(rapid.SampledFrom([]byte{0, '/', 0xff})), func(b []byte) string { return string(b) })
		n, u := rapid.Int64().Draw(t, "n"), rapid.Uint64().Draw(t, "u")
		stem := bytesOf.Draw(t, "stem")
		previous, path := stem+bytesOf.Draw(t, "previous"), stem+bytesOf.Draw(t, "path")
		var e Encoder
		e.Int(n)
		e.Uint(u)
		e.Path(previous, path)
		read := func(data []byte) (same, ok bool) {
			d := NewDecoder(data)
			gotN, gotU := d.Int(), d.Uint()
			start, rest := d.Path(previous)
			return gotN == n && gotU == u && start+string(rest) == path, d.OK()
		}
		if same, ok := read(e.Data); !same || !ok {
			t.Fatalf("same %v, ok %v", same, ok)
		}
		if _, ok := read(e.Data[:rapid.IntRange(0, len(e.Data)-1).Draw(t, "cut")]); ok {
			t.Fatal("truncated data passed")
		}
	})
}

func TestFrameRevealsDamage(t *testing.T) {
	var e Encoder
	e.Frame(func() { e.Data = append(e.Data, "payload"...) })
	if payload, rest, ok := CutFrame(e.Data); !ok || string(payload) != "payload" || len(rest) > 0 {
		t.Fatalf("got %q, %q, %v", payload, rest, ok)
	}
	for spoiled := range testtool.Damaged(e.Data) {
		if _, _, ok := CutFrame(spoiled); ok != bytes.HasPrefix(spoiled, e.Data) {
			t.Errorf("%q: ok is %v", spoiled, ok)
		}
	}
}
