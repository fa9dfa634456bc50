package cache

import (
	"bytes"
	"iter"
	"slices"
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
		for _, set := range c.EncodedSets(key) {
			if probes, ok := DecodeProbes(set, maxEntrySize, maxEntrySize); ok && !yield(probes) {
				return
			}
		}
	}
}

// EncodedSets returns the same as ProbeSets, as EncodeProbes wrote them.
func (c *Cache) EncodedSets(key ActionKey) [][]byte {
	payload, _ := c.readEntry(digest.Digest(key), probesKind)
	var sets [][]byte
	for d := codec.NewDecoder(payload); d.More(); {
		sets = append(sets, d.Bytes())
	}
	return sets
}

// AddProbeSet puts a set first in its action's list. When two builds do so at
// once, one set is lost, and is stored again after its next miss.
func (c *Cache) AddProbeSet(key ActionKey, probes []files.Probe) error {
	newest, older := EncodeProbes(probes), c.EncodedSets(key)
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

// EncodeProbes returns the stored form of a set, for this cache and for remote ones.
func EncodeProbes(probes []files.Probe) []byte {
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

// DecodeProbes reads what EncodeProbes wrote. It refuses a set of more than
// maxProbes, or whose paths add up to more than maxBytes: shared prefixes let a
// short input stand for a huge one.
func DecodeProbes(set []byte, maxProbes, maxBytes int) ([]files.Probe, bool) {
	d := codec.NewDecoder(set)
	total, count := d.Uint(), d.Count()
	if total > uint64(maxBytes) || count > maxProbes {
		return nil, false
	}
	// All the paths are parts of one string, which spares an allocation each.
	var paths strings.Builder
	paths.Grow(int(total))
	probes, previous := slices.Grow([]files.Probe(nil), count), ""
	for range count {
		start, rest := d.Path(previous)
		query, offset := d.Uint(), paths.Len()
		if !d.OK() || query > uint64(files.Names) || offset+len(start)+len(rest) > int(total) {
			return nil, false
		}
		paths.WriteString(start)
		paths.Write(rest)
		previous = paths.String()[offset:]
		probes = append(probes, files.Probe{Path: previous, Query: files.Query(query)})
	}
	return probes, d.OK() && !d.More()
}
