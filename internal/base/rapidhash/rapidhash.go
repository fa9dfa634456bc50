// Package rapidhash computes version 1 of Nicolas De Carli's rapidhash with its
// default seed: the hash in ninja's log. It is fast, the same in every process,
// and no defence against an adversary.
package rapidhash

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

const (
	seed    = 0xbdd89aa982704029
	secret0 = 0x2d358dccaa6c78a5
	secret1 = 0x8bb84b93962eacc9
	secret2 = 0x4b33a62ed433d4a3
)

// String hashes text.
func String(text string) uint64 { return Bytes(unsafe.Slice(unsafe.StringData(text), len(text))) }

// Bytes hashes data.
func Bytes(data []byte) uint64 {
	n := len(data)
	state := seed ^ fold(seed^secret0, secret1) ^ uint64(n)
	var a, b uint64
	switch {
	case n > 16:
		state = absorb(state, data)
		a, b = read64(data[n-16:]), read64(data[n-8:])
	case n >= 4:
		inset := 0
		if n >= 8 {
			inset = 4
		}
		a = read32(data)<<32 | read32(data[n-4:])
		b = read32(data[inset:])<<32 | read32(data[n-4-inset:])
	case n > 0:
		a = uint64(data[0])<<56 | uint64(data[n/2])<<32 | uint64(data[n-1])
	}
	high, low := bits.Mul64(a^secret1, b^state)
	return fold(low^secret0^uint64(n), high^secret1)
}

// absorb mixes data into state, short of a tail that its last 16 bytes cover.
func absorb(state uint64, data []byte) uint64 {
	if len(data) > 48 {
		second, third := state, state
		for ; len(data) >= 48; data = data[48:] {
			state = fold(read64(data[0:8])^secret0, read64(data[8:16])^state)
			second = fold(read64(data[16:24])^secret1, read64(data[24:32])^second)
			third = fold(read64(data[32:40])^secret2, read64(data[40:48])^third)
		}
		state ^= second ^ third
	}
	if len(data) > 16 {
		state = fold(read64(data)^secret2, read64(data[8:])^state^secret1)
	}
	if len(data) > 32 {
		state = fold(read64(data[16:])^secret2, read64(data[24:])^state)
	}
	return state
}

func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func read64(data []byte) uint64 { return binary.LittleEndian.Uint64(data) }
func read32(data []byte) uint64 { return uint64(binary.LittleEndian.Uint32(data)) }
