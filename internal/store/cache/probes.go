package cache

import (
	"bytes"
	"iter"
	"strings"

	"github.com/saggar-build/saggar/internal/base/codec"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
)

// A miss pays for every set of its action, so their number is bounded, and so
// are the bytes of all but the newest. A set changes only with the list of
// headers, not with their content, so few are ever needed.
const (
	maxProbeSets    = 16
	maxOlderSetSize = 4 << 20
)

// ProbeSets yields the sets of paths that earlier runs of an action touched,
// the most recently stored first. Each is decoded only when it is asked for.
func (c *Cache) ProbeSets(key ActionKey) iter.Seq[[]files.Probe] {
	return func(yield func([]files.Probe) bool) {
		for _, set := range c.encodedSets(key) {
			if probes, ok := decodeProbes(set); ok && !yield(probes) {
				return
			}
		}
	}
}

func (c *Cache) encodedSets(key ActionKey) [][]byte {
	payload, _ := c.readEntry(digest.Digest(key), probesKind)
	var sets [][]byte
	for d := codec.NewDecoder(payload); d.More(); {
		sets = append(sets, d.Bytes())
	}
	return sets
}

// addProbeSet puts a set first in its action's list. When two builds do so at
// once, one set is lost, and is stored again after its next miss.
func (c *Cache) addProbeSet(key ActionKey, probes []files.Probe) error {
	newest, older := encodeProbes(probes), c.encodedSets(key)
	if len(older) > 0 && bytes.Equal(older[0], newest) {
		return nil
	}
	return c.writeEntry(digest.Digest(key), probesKind, func(e *codec.Encoder) {
		e.Bytes(newest)
		count, size := 1, 0
		for _, set := range older {
			if bytes.Equal(set, newest) {
				continue
			}
			if count, size = count+1, size+len(set); count > maxProbeSets || size > maxOlderSetSize {
				break
			}
			e.Bytes(set)
		}
	})
}

func encodeProbes(probes []files.Probe) []byte {
	total := 0
	for _, probe := range probes {
		total += len(probe.Path)
	}
	e := codec.Encoder{Data: make([]byte, 0, 16+24*len(probes))}
	e.Uint(uint64(total))
	e.Count(len(probes))
	previous := ""
	for _, probe := range probes {
		e.Path(previous, probe.Path)
		e.Uint(uint64(probe.Query))
		previous = probe.Path
	}
	return e.Data
}

func decodeProbes(set []byte) ([]files.Probe, bool) {
	d := codec.NewDecoder(set)
	// All the paths are parts of one string, which spares an allocation each.
	var paths strings.Builder
	paths.Grow(int(min(d.Uint(), maxEntrySize)))
	previous := ""
	probes := codec.List(d, func() files.Probe {
		start, rest := d.Path(previous)
		offset := paths.Len()
		paths.WriteString(start)
		paths.Write(rest)
		previous = paths.String()[offset:]
		return files.Probe{Path: previous, Query: files.Query(d.Uint())}
	})
	return probes, d.OK()
}
