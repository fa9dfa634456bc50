package testtool

import (
	"bytes"
	"iter"
	"math/rand/v2"
	"slices"
)

// maxPlaces is at how many places a long file is cut and flipped.
const maxPlaces = 24

// Damaged yields the ways in which crashes and disks spoil data: none of them equal
// to it, and the same ones on every run.
func Damaged(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		random := rand.NewChaCha8([32]byte{})
		noise := make([]byte, len(data))
		_, _ = random.Read(noise)
		offer := func(spoiled []byte) bool { return bytes.Equal(spoiled, data) || yield(spoiled) }
		if !offer(noise) || !offer(make([]byte, len(data))) || !offer(slices.Concat(data, []byte("more"))) {
			return
		}
		for at := len(data) - 1; at >= 0; at -= len(data)/maxPlaces + 1 {
			flipped := slices.Clone(data)
			flipped[at] ^= 1 << (random.Uint64() % 8)
			zeroedEnd := slices.Concat(data[:at], make([]byte, len(data)-at))
			if !offer(data[:at]) || !offer(flipped) || !offer(zeroedEnd) {
				return
			}
		}
		offer(nil)
	}
}
