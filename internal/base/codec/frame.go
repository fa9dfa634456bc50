package codec

import (
	"encoding/binary"
	"hash/crc32"
)

// frameHeader is the payload's length and then a checksum, both little-endian.
const frameHeader = 8

// Checksum computes a frame's checksum from the bytes of its length and its payload.
type Checksum func(length, payload []byte) uint32

// defaultChecksum covers the length so that zeros, which a crash often leaves,
// are not a frame.
func defaultChecksum(length, payload []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(length), crc32.IEEETable, payload)
}

// Frame appends what write appends, behind its length and checksum.
func (e *Encoder) Frame(write func()) { e.FrameWith(defaultChecksum, write) }

// FrameWith is Frame for a format that has a checksum of its own.
func (e *Encoder) FrameWith(checksum Checksum, write func()) {
	start := len(e.Data)
	e.Data = append(e.Data, make([]byte, frameHeader)...)
	write()
	frame := e.Data[start:]
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-frameHeader))
	binary.LittleEndian.PutUint32(frame[4:], checksum(frame[:4], frame[frameHeader:]))
}

// CutFrame returns the payload of the frame that data starts with, and what
// follows it. It reports false if the frame is torn or damaged.
func CutFrame(data []byte) (payload, rest []byte, ok bool) {
	return CutFrameWith(defaultChecksum, data)
}

// CutFrameWith is CutFrame for what FrameWith wrote.
func CutFrameWith(checksum Checksum, data []byte) (payload, rest []byte, ok bool) {
	if len(data) < frameHeader {
		return nil, nil, false
	}
	end := frameHeader + int64(binary.LittleEndian.Uint32(data))
	if end > int64(len(data)) || checksum(data[:4], data[frameHeader:end]) != binary.LittleEndian.Uint32(data[4:]) {
		return nil, nil, false
	}
	return data[frameHeader:end:end], data[end:], true
}
