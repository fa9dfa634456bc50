package filestate

import (
	"hash/crc32"

	"github.com/saggar-build/saggar/internal/base/codec"
	"github.com/saggar-build/saggar/internal/base/files"
)

// The file is the header, then frames of records in package codec's encoding.
// Frames are only appended, and records refer to earlier ones of a kind by
// position, so a torn or damaged frame loses itself and what follows, and those
// steps run again. A stamp is stored as its 64-bit fingerprint.
const header = "saggar state 2\n"

// The kinds of record.
const (
	// versionRecord: path, query, kind, digest (empty if zero), stamp.
	versionRecord = 'v'
	// stampRecord: version, stamp. It replaces the version's stamp.
	stampRecord = 't'
	// nameRecord: a relative path that was looked for in vain.
	nameRecord = 'n'
	// runRecord: the last of some ascending ids of versions or of names, then
	// all of them, as differences.
	runRecord = 'r'
	// contextRecord: the text of a context.
	contextRecord = 'c'
	// stepRecord: 64-bit key, 64-bit command hash, context, body. It replaces
	// any earlier record with that key.
	stepRecord = 's'
)

// checksum leaves out the length, so zeros pass as an empty frame. load stops at one.
func checksum(_, records []byte) uint32 {
	return crc32.Checksum(records, crc32.MakeTable(crc32.Castagnoli))
}

func appendFrame(file, records []byte) []byte {
	e := codec.Encoder{Data: file}
	e.FrameWith(checksum, func() { e.Data = append(e.Data, records...) })
	return e.Data
}

// fingerprint folds a stamp into 64 bits, a fifth of its size. It is never 0,
// which stands for a stamp that proves nothing.
func fingerprint(stamp files.Stamp) uint64 {
	sum := uint64(stamp.Kind)
	for _, field := range [...]uint64{uint64(stamp.Size), uint64(stamp.Modified), uint64(stamp.Changed), stamp.Inode} {
		sum = mix(sum ^ field)
	}
	return sum | 1
}

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
