// Package plaintext undoes what editors, shells and terminals add to text: byte
// order marks, encodings other than UTF-8, and colours.
package plaintext

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// Mark is the byte order mark, in UTF-8.
const Mark = "\ufeff"

// CutMark returns, in UTF-8, the text that follows a byte order mark. If there is
// none, it returns data and false.
func CutMark(data []byte) (text []byte, marked bool) {
	if rest, ok := bytes.CutPrefix(data, []byte("\xff\xfe")); ok {
		return []byte(FromUTF16(rest, binary.LittleEndian)), true
	}
	if rest, ok := bytes.CutPrefix(data, []byte("\xfe\xff")); ok {
		return []byte(FromUTF16(rest, binary.BigEndian)), true
	}
	return bytes.CutPrefix(data, []byte(Mark))
}

// FromUTF16 decodes text that has no byte order mark.
func FromUTF16(data []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}

// ToUTF8 reads a file that a person may have saved in any editor. A byte that is
// not UTF-8 is taken for Latin-1. Line ends stay as they are.
func ToUTF8(data []byte) []byte {
	text, _ := CutMark(data)
	if utf8.Valid(text) {
		return text
	}
	decoded := make([]byte, 0, len(text))
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if size == 1 {
			r = rune(text[0])
		}
		decoded, text = utf8.AppendRune(decoded, r), text[size:]
	}
	return decoded
}
