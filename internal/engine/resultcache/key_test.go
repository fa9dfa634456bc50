package resultcache

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/store/cache"
)

func TestKeysTellListsApart(t *testing.T) {
	lists := rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom([]string{"", "a", "\x01", "\x01a", "\x00"}), 0, 3), 0, 3)
	sum := func(lists [][]string) digest.Digest {
		k := newKeyWriter()
		for _, list := range lists {
			k.list(list...)
		}
		return k.digest()
	}
	rapid.Check(t, func(t *rapid.T) {
		a, b := lists.Draw(t, "a"), lists.Draw(t, "b")
		if same := slices.EqualFunc(a, b, slices.Equal); same != (sum(a) == sum(b)) {
			t.Fatalf("%q and %q: the keys do not say whether they are equal", a, b)
		}
	})
}

func TestResultKeyCoversEntriesAndNotStamps(t *testing.T) {
	state := rapid.Custom(func(t *rapid.T) files.FileState {
		bit := func(label string) uint8 { return rapid.Uint8Max(1).Draw(t, label) }
		probe := files.Probe{Path: []string{"/a", "/b"}[bit("path")], Query: files.Query(bit("query"))}
		entry := files.Entry{Probe: probe, Kind: files.Kind(bit("kind")), Digest: digest.Digest{bit("digest")}}
		return files.FileState{Entry: entry, Stamp: files.Stamp{Modified: rapid.Int64().Draw(t, "time")}}
	})
	key := func(inputs []files.FileState) cache.ResultKey {
		var probes []files.Probe
		for _, input := range inputs {
			probes = append(probes, input.Probe)
		}
		return (&Entry{node: &plan.Node{}}).resultKey(cache.ActionKey{}, probes, inputs)
	}
	rapid.Check(t, func(t *rapid.T) {
		a := rapid.SliceOfN(state, 1, 3).Draw(t, "inputs")
		b := slices.Clone(a)
		b[rapid.IntRange(0, len(a)-1).Draw(t, "at")] = state.Draw(t, "replacement")
		same := slices.Equal(files.Entries(a), files.Entries(b))
		if same != (key(a) == key(b)) {
			t.Fatalf("the keys do not say whether these are equal:\n%v\n%v", a, b)
		}
	})
}
