package files

import (
	"bytes"

	"github.com/saggar-build/saggar/internal/base/codec"
	"github.com/saggar-build/saggar/internal/base/digest"
)

// fewestKept is the number of files from which one memo is quicker than reading them.
const fewestKept = 4

// KeepLists has the Reader keep the digests of each list of files that it is asked
// about, for a later process. It is for one that runs a single step, and so cannot
// share them among many. As ever, a digest serves only the settled stamp that it was
// read under.
func (r *Reader) KeepLists() { r.keepsLists = r.memo != nil }

// recallList loads what is kept of the files among the probes. keep stores what has
// been learnt since.
func (r *Reader) recallList(probes []Probe) (keep func()) {
	var paths []string
	var name codec.Encoder
	name.Text("file digests 1")
	for i := 0; r.keepsLists && i < len(probes); i++ {
		if probes[i].Query == Content {
			paths = append(paths, probes[i].Path)
			name.Text(probes[i].Path)
		}
	}
	if len(paths) < fewestKept {
		return func() {}
	}
	key := digest.Of(name.Data)
	old, _ := r.memo.Memo(key)
	r.mu.Lock()
	defer r.mu.Unlock()
	for d, i := codec.NewDecoder(old), 0; d.More() && i < len(paths); i++ {
		stamp := Stamp{Size: d.Int(), Modified: d.Int(), Changed: d.Int(), Inode: d.Uint(), Kind: File, Executable: d.Bool(), Clock: uint8(d.Uint())}
		if sum := d.Digest(); !sum.IsZero() && r.digests[paths[i]].digest.IsZero() {
			r.digests[paths[i]] = stampedDigest{stamp, sum}
		}
	}
	return func() {
		e := codec.Encoder{Data: make([]byte, 0, len(old))}
		for _, path := range paths {
			known := r.known(path)
			e.Int(known.stamp.Size)
			e.Int(known.stamp.Modified)
			e.Int(known.stamp.Changed)
			e.Uint(known.stamp.Inode)
			e.Bool(known.stamp.Executable)
			e.Uint(uint64(known.stamp.Clock))
			e.Digest(known.digest)
		}
		if !bytes.Equal(e.Data, old) {
			// Without the memo the next process only hashes again.
			_ = r.memo.PutMemo(key, e.Data)
		}
	}
}
