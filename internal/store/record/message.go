package record

import (
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/saggar-build/saggar/internal/base/codec"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
)

type tag = protowire.Number

// coder writes or reads the fields of a message in protobuf's wire format. A zero
// value is not written, a missing field reads as zero, and an unknown one is skipped.
type coder interface {
	// integer returns the value to keep: n itself when writing.
	integer(t tag, n int64) int64
	bytes(t tag, b *[]byte)
	text(t tag, s *string)
	texts(t tag, list *[]string)
	entries(t tag, list *[]files.Entry)
	digest(t tag, sum *digest.Digest)
	time(t tag, at *time.Time)
	// messages calls item for each of the n to write, or for each that is stored.
	messages(t tag, n int, item func(i int, c coder))
}

func number[N ~int | ~int64](c coder, t tag, n *N) { *n = N(c.integer(t, int64(*n))) }

func flag(c coder, t tag, b *bool) { *b = c.integer(t, int64(protowire.EncodeBool(*b))) != 0 }

func list[T any](c coder, t tag, items *[]T, fields func(*T, coder)) {
	c.messages(t, len(*items), func(i int, c coder) {
		if i == len(*items) {
			*items = append(*items, *new(T))
		}
		// The items of a step that is being written may be shared with other steps.
		item := (*items)[i]
		fields(&item, c)
		if _, reading := c.(*messageReader); reading {
			(*items)[i] = item
		}
	})
}

// messageWriter appends fields to data.
type messageWriter struct {
	data []byte
	// tables, if not nil, hold the strings, which are then written as numbers.
	tables *tableWriter
	packed codec.Encoder
}

func (w *messageWriter) integer(t tag, n int64) int64 {
	if n != 0 {
		w.data = protowire.AppendVarint(protowire.AppendTag(w.data, t, protowire.VarintType), protowire.EncodeZigZag(n))
	}
	return n
}

func (w *messageWriter) put(t tag, content []byte) {
	w.data = protowire.AppendBytes(protowire.AppendTag(w.data, t, protowire.BytesType), content)
}

func (w *messageWriter) bytes(t tag, b *[]byte) {
	if len(*b) > 0 {
		w.put(t, *b)
	}
}

// pack writes a field whose content is in the codec's encoding, unless it is empty.
func (w *messageWriter) pack(t tag, empty bool, write func(*codec.Encoder)) {
	if !empty {
		w.packed.Data = w.packed.Data[:0]
		write(&w.packed)
		w.put(t, w.packed.Data)
	}
}

func (w *messageWriter) packText(e *codec.Encoder, s string) {
	if w.tables == nil {
		e.Text(s)
	} else {
		e.Uint(w.tables.text(s))
	}
}

func (w *messageWriter) text(t tag, s *string) {
	w.pack(t, *s == "", func(e *codec.Encoder) { w.packText(e, *s) })
}

func (w *messageWriter) texts(t tag, list *[]string) {
	w.pack(t, len(*list) == 0, func(e *codec.Encoder) {
		e.Count(len(*list))
		for _, s := range *list {
			w.packText(e, s)
		}
	})
}

func (w *messageWriter) entries(t tag, list *[]files.Entry) {
	w.pack(t, len(*list) == 0, func(e *codec.Encoder) { w.tables.entryList(e, *list) })
}

func (w *messageWriter) digest(t tag, sum *digest.Digest) {
	w.pack(t, sum.IsZero(), func(e *codec.Encoder) { e.Digest(*sum) })
}

func (w *messageWriter) time(t tag, at *time.Time) {
	w.pack(t, at.IsZero(), func(e *codec.Encoder) {
		e.Int(at.Unix())
		e.Int(int64(at.Nanosecond()))
	})
}

func (w *messageWriter) messages(t tag, n int, item func(int, coder)) {
	for i := range n {
		start := len(w.data)
		item(i, w)
		w.packed.Data, w.data = append(w.packed.Data[:0], w.data[start:]...), w.data[:start]
		w.put(t, w.packed.Data)
	}
}

// messageReader holds the fields of one message.
type messageReader struct {
	fields []field
	// tables is nil where strings stand in the message itself.
	tables    *tableReader
	malformed bool
}

type field struct {
	tag     tag
	number  uint64
	content []byte
}

// readMessage fills in the fields of a message, and reports whether it is well formed.
func readMessage(data []byte, tables *tableReader, fields func(coder)) bool {
	r := &messageReader{tables: tables, fields: make([]field, 0, min(len(data)/2, 32))}
	for len(data) > 0 {
		t, kind, size := protowire.ConsumeTag(data)
		if size < 0 {
			return false
		}
		f := field{tag: t}
		switch data = data[size:]; kind {
		case protowire.VarintType:
			f.number, size = protowire.ConsumeVarint(data)
		case protowire.BytesType:
			f.content, size = protowire.ConsumeBytes(data)
		default:
			size = protowire.ConsumeFieldValue(t, kind, data)
		}
		if size < 0 {
			return false
		}
		r.fields, data = append(r.fields, f), data[size:]
	}
	fields(r)
	return !r.malformed
}

func (r *messageReader) find(t tag) field {
	for i := range r.fields {
		if r.fields[i].tag == t {
			return r.fields[i]
		}
	}
	return field{}
}

func (r *messageReader) integer(t tag, _ int64) int64 {
	return protowire.DecodeZigZag(r.find(t).number)
}

func (r *messageReader) bytes(t tag, b *[]byte) {
	content := r.find(t).content
	*b = content[:len(content):len(content)]
}

func (r *messageReader) unpack(t tag, read func(*codec.Decoder)) {
	if content := r.find(t).content; len(content) > 0 {
		d := codec.NewDecoder(content)
		read(d)
		r.malformed = r.malformed || !d.OK()
	}
}

func (r *messageReader) unpackText(d *codec.Decoder) string {
	if r.tables == nil {
		return d.Text()
	}
	return r.tables.text(d)
}

func (r *messageReader) text(t tag, s *string) {
	r.unpack(t, func(d *codec.Decoder) { *s = r.unpackText(d) })
}

func (r *messageReader) texts(t tag, list *[]string) {
	r.unpack(t, func(d *codec.Decoder) { *list = codec.List(d, func() string { return r.unpackText(d) }) })
}

func (r *messageReader) entries(t tag, list *[]files.Entry) {
	r.unpack(t, func(d *codec.Decoder) { *list = r.tables.entryList(d) })
}

func (r *messageReader) digest(t tag, sum *digest.Digest) {
	r.unpack(t, func(d *codec.Decoder) { *sum = d.Digest() })
}

func (r *messageReader) time(t tag, at *time.Time) {
	r.unpack(t, func(d *codec.Decoder) { *at = decodeTime(d) })
}

func (r *messageReader) messages(t tag, _ int, item func(int, coder)) {
	i := 0
	for _, f := range r.fields {
		if f.tag == t {
			r.malformed = !readMessage(f.content, r.tables, func(c coder) { item(i, c) }) || r.malformed
			i++
		}
	}
}

func decodeTime(d *codec.Decoder) time.Time { return time.Unix(d.Int(), d.Int()) }
