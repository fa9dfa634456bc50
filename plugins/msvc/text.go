package msvc

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
)

const utf8Mark = "\xef\xbb\xbf"

// decode reads a text file that may start with a byte order mark. Without one,
// LLVM's tools take it for UTF-8 and Microsoft's for the ANSI code page.
func decode(family string, text []byte) string {
	if rest, ok := bytes.CutPrefix(text, []byte("\xff\xfe")); ok {
		return fromUTF16(rest, binary.LittleEndian)
	}
	if rest, ok := bytes.CutPrefix(text, []byte("\xfe\xff")); ok {
		return fromUTF16(rest, binary.BigEndian)
	}
	if rest, ok := bytes.CutPrefix(text, []byte(utf8Mark)); ok || isLLVM(family) {
		return string(rest)
	}
	return fromANSI(text)
}

func fromUTF16(text []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(text)/2)
	for i := range units {
		units[i] = order.Uint16(text[2*i:])
	}
	return string(utf16.Decode(units))
}

// toUTF16 encodes text in the one form that every version of every tool reads
// alike, whatever the code page.
func toUTF16(text string) []byte {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		encoded = binary.LittleEndian.AppendUint16(encoded, unit)
	}
	return encoded
}
