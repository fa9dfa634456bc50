// Package codec is the binary encoding of Saggar's stored files: numbers as
// varints, strings as plain bytes, and frames that reveal damage.
package codec

import (
	"encoding/binary"
	"unsafe"

	"github.com/saggar-build/saggar/internal/base/digest"
)

// Encoder appends values to Data.
type Encoder struct {
	Data []byte
}

// Uint appends a count, an index or an enumeration.
func (e *Encoder) Uint(n uint64) { e.Data = binary.AppendUvarint(e.Data, n) }

// Int appends a signed number.
func (e *Encoder) Int(n int64) { e.Data = binary.AppendVarint(e.Data, n) }

// Fixed appends n as 8 bytes, which is shorter than Uint for a hash.
func (e *Encoder) Fixed(n uint64) { e.Data = binary.LittleEndian.AppendUint64(e.Data, n) }

// Index appends a position in a table.
func (e *Encoder) Index(i int32) { e.Uint(uint64(i)) }

// Count appends the length of a list whose items take at least a byte each.
func (e *Encoder) Count(n int) { e.Uint(uint64(n)) }

// Bool appends a truth value.
func (e *Encoder) Bool(b bool) {
	if b {
		e.Uint(1)
	} else {
		e.Uint(0)
	}
}

// Bytes appends b and its length.
func (e *Encoder) Bytes(b []byte) {
	e.Count(len(b))
	e.Data = append(e.Data, b...)
}

// Text appends a string, which need not be UTF-8.
func (e *Encoder) Text(s string) {
	e.Count(len(s))
	e.Data = append(e.Data, s...)
}

// Path appends path as its difference from previous. Sorted paths shrink to
// little more than their last names.
func (e *Encoder) Path(previous, path string) {
	shared, most := 0, min(len(previous), len(path))
	for shared+8 <= most && previous[shared:shared+8] == path[shared:shared+8] {
		shared += 8
	}
	for shared < most && previous[shared] == path[shared] {
		shared++
	}
	e.Uint(uint64(shared))
	e.Text(path[shared:])
}

// Digest appends d. The zero digest takes one byte.
func (e *Encoder) Digest(d digest.Digest) {
	e.Bool(!d.IsZero())
	if !d.IsZero() {
		e.Data = append(e.Data, d[:]...)
	}
}

// Decoder reads what an Encoder wrote. Once the data has proved malformed,
// every method returns zero, so a caller checks only at the end.
type Decoder struct {
	data   []byte
	failed bool
}

// NewDecoder returns a Decoder of data, which it does not copy.
func NewDecoder(data []byte) *Decoder { return &Decoder{data: data} }

// NewStringDecoder returns a Decoder of text, which it does not copy. What its
// Bytes and Path return must not be written to.
func NewStringDecoder(text string) *Decoder {
	return &Decoder{data: unsafe.Slice(unsafe.StringData(text), len(text))}
}

// Fail marks the data as malformed.
func (d *Decoder) Fail() { d.data, d.failed = nil, true }

// OK reports whether everything so far was well formed.
func (d *Decoder) OK() bool { return !d.failed }

// More reports whether any data is left.
func (d *Decoder) More() bool { return len(d.data) > 0 }

// Uint reads what Encoder.Uint wrote.
func (d *Decoder) Uint() uint64 {
	n, size := binary.Uvarint(d.data)
	if size <= 0 {
		d.Fail()
		return 0
	}
	d.data = d.data[size:]
	return n
}

// Int reads what Encoder.Int wrote.
func (d *Decoder) Int() int64 {
	zigzag := d.Uint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// Fixed reads what Encoder.Fixed wrote.
func (d *Decoder) Fixed() uint64 {
	if len(d.data) < 8 {
		d.Fail()
		return 0
	}
	n := binary.LittleEndian.Uint64(d.data)
	d.data = d.data[8:]
	return n
}

// Index reads a position in a table of the given length.
func (d *Decoder) Index(length int) int32 {
	i, size := binary.Uvarint(d.data)
	if size <= 0 || i >= uint64(length) {
		d.Fail()
		return 0
	}
	d.data = d.data[size:]
	return int32(i)
}

// Count reads the length of a list. It is never more than the bytes that are
// left, so it is safe to allocate.
func (d *Decoder) Count() int {
	n := d.Uint()
	if n > uint64(len(d.data)) {
		d.Fail()
		return 0
	}
	return int(n)
}

// Bool reads a truth value.
func (d *Decoder) Bool() bool { return d.Uint() != 0 }

// Bytes returns a part of the data itself, or nil for an empty one.
func (d *Decoder) Bytes() []byte {
	n := d.Count()
	if n == 0 {
		return nil
	}
	b := d.data[:n:n]
	d.data = d.data[n:]
	return b
}

// Text reads a string.
func (d *Decoder) Text() string { return string(d.Bytes()) }

// SharedText is Text without the copy. The data must never change afterwards.
func (d *Decoder) SharedText() string {
	b := d.Bytes()
	return unsafe.String(unsafe.SliceData(b), len(b))
}

// Path reads a path in two parts, the first of them from the previous path, so
// that the caller can choose where to join them.
func (d *Decoder) Path(previous string) (start string, rest []byte) {
	shared := d.Uint()
	if shared > uint64(len(previous)) {
		d.Fail()
		return "", nil
	}
	return previous[:shared], d.Bytes()
}

// Digest reads a digest.
func (d *Decoder) Digest() (sum digest.Digest) {
	if !d.Bool() {
		return sum
	}
	if len(d.data) < len(sum) {
		d.Fail()
		return sum
	}
	d.data = d.data[copy(sum[:], d.data):]
	return sum
}

// List reads a count, and then that many items. An empty list is nil.
func List[T any](d *Decoder, item func() T) []T {
	n := d.Count()
	if n == 0 {
		return nil
	}
	items := make([]T, n)
	for i := range items {
		items[i] = item()
	}
	return items
}
