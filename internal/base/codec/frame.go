package codec

import (
	"encoding/binary"
	"hash/crc32"
)

// frameHeader is a little-endian length of the payload, then a CRC-32 of that
// length and the payload. The length is covered so that zeros, which a crash
// often leaves, are not a frame.
const frameHeader = 8

// Frame appends what write appends, behind its length and checksum.
func (e *Encoder) Frame(write func()) {
	start := len(e.Data)
	e.Data = append(e.Data, make([]byte, frameHeader)...)
	write()
	frame := e.Data[start:]
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-frameHeader))
	binary.LittleEndian.PutUint32(frame[4:], checksum(frame))
}

// CutFrame returns the payload of the frame that data starts with, and what
// follows it. It reports false if the frame is torn or damaged.
func CutFrame(data []byte) (payload, rest []byte, ok bool) {
	if len(data) < frameHeader {
		return nil, nil, false
	}
	end := frameHeader + int64(binary.LittleEndian.Uint32(data))
	if end > int64(len(data)) || checksum(data[:end]) != binary.LittleEndian.Uint32(data[4:]) {
		return nil, nil, false
	}
	return data[frameHeader:end:end], data[end:], true
}

func checksum(frame []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(frame[:4]), crc32.IEEETable, frame[frameHeader:])
}
