package filestate

import (
	"encoding/binary"
	"hash/crc32"
	"unsafe"

	"github.com/saggar-build/saggar/internal/base/files"
)

// The file is the header, then frames: a 32-bit length, a CRC-32C, and that
// many bytes of records. Frames are only appended, and records refer to earlier
// ones of a kind by position, so a torn or damaged frame loses itself and what
// follows, and those steps run again. Numbers are varints; text has its length
// first.
const header = "saggar state 2\n"

const frameHeader = 8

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

func checksum(data []byte) uint32 {
	return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
}

func appendFrame(file, records []byte) []byte {
	file = binary.LittleEndian.AppendUint32(file, uint32(len(records)))
	file = binary.LittleEndian.AppendUint32(file, checksum(records))
	return append(file, records...)
}

// nextFrame returns the records of the frame that data starts with.
func nextFrame(data []byte) (records []byte, ok bool) {
	if len(data) < frameHeader {
		return nil, false
	}
	size := uint64(binary.LittleEndian.Uint32(data))
	if size == 0 || size > uint64(len(data)-frameHeader) {
		return nil, false
	}
	records = data[frameHeader : frameHeader+size]
	return records, checksum(records) == binary.LittleEndian.Uint32(data[4:])
}

func appendID(data []byte, id int32) []byte { return binary.AppendUvarint(data, uint64(id)) }

func appendIDs(data []byte, ids []int32) []byte {
	data = appendID(data, int32(len(ids)))
	for _, id := range ids {
		data = appendID(data, id)
	}
	return data
}

func appendText(data []byte, text string) []byte {
	return append(appendID(data, int32(len(text))), text...)
}

// appendStamp writes a stamp's fingerprint; see fingerprint.
func appendStamp(data []byte, stamp uint64) []byte {
	return binary.LittleEndian.AppendUint64(data, stamp)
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

// decoder reads records. Its strings share the file's memory. After reading
// past the end, or an id out of range, it is broken and returns zeros.
type decoder struct {
	rest   string
	broken bool
}

func decode(data []byte) decoder {
	return decoder{rest: unsafe.String(unsafe.SliceData(data), len(data))}
}

func (d *decoder) take(n int) string {
	if n < 0 || n > len(d.rest) {
		*d = decoder{broken: true}
		return ""
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) number() int32 {
	var value uint32
	for i := 0; i < len(d.rest) && i < binary.MaxVarintLen32; i++ {
		value |= uint32(d.rest[i]&0x7f) << (7 * i)
		if d.rest[i] < 0x80 {
			d.rest = d.rest[i+1:]
			return int32(value)
		}
	}
	*d = decoder{broken: true}
	return 0
}

// id reads a number that must be below limit.
func (d *decoder) id(limit int) int32 {
	id := d.number()
	if id < 0 || int(id) >= limit {
		*d = decoder{broken: true}
		return 0
	}
	return id
}

func (d *decoder) text() string { return d.take(int(d.number())) }

func (d *decoder) fixed() uint64 {
	if text := d.take(8); text != "" {
		return binary.LittleEndian.Uint64([]byte(text))
	}
	return 0
}
