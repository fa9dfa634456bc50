package cli

import (
	"bytes"
	"compress/gzip"
	"encoding/gob"
	"maps"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/base/files"
)

// encodeSnapshot packs a step's inputs as they were when it ran. The Python package
// keeps the result with the module, in a file that has the version. If the step is
// marked unsettled, the snapshot never matches, so the module is built again.
func encodeSnapshot(inputs []files.Entry, unsettled bool) []byte {
	if unsettled {
		inputs = []files.Entry{{Probe: files.Probe{Path: "."}, Kind: files.Absent}}
	}
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_ = gob.NewEncoder(w).Encode(inputs)
	_ = w.Close()
	return packed.Bytes()
}

// changedSince returns the paths that are not as some snapshot has them.
func changedSince(reader *files.Reader, snapshots [][]byte) ([]string, error) {
	distinct := map[files.Entry]bool{}
	for _, snapshot := range snapshots {
		var inputs []files.Entry
		r, err := gzip.NewReader(bytes.NewReader(snapshot))
		if err == nil {
			err = gob.NewDecoder(r).Decode(&inputs)
		}
		if err != nil {
			return nil, err
		}
		for _, input := range inputs {
			distinct[input] = true
		}
	}
	then := slices.SortedFunc(maps.Keys(distinct), func(a, b files.Entry) int { return strings.Compare(a.Path, b.Path) })
	probes := make([]files.Probe, len(then))
	for i := range then {
		probes[i] = then[i].Probe
	}
	changed := []string{}
	for i, now := range reader.LookAll(probes) {
		if now.Entry != then[i] {
			changed = append(changed, now.Path)
		}
	}
	return changed, nil
}
