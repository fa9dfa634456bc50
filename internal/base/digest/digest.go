// Package digest names content by its SHA-256, as the Remote Execution API does.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"sync"
)

// Digest is a SHA-256 sum. The zero value means that there is no content.
type Digest [sha256.Size]byte

// Of returns the digest of data.
func Of(data []byte) Digest { return sha256.Sum256(data) }

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// OfReader returns the digest and size of all that r holds.
func OfReader(r io.Reader) (Digest, int64, error) {
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	sum := sha256.New()
	// The wrapper hides a file's WriteTo, which would allocate its own buffer.
	size, err := io.CopyBuffer(sum, struct{ io.Reader }{r}, buffer[:])
	return Digest(sum.Sum(nil)), size, err
}

// IsZero reports whether d names no content.
func (d Digest) IsZero() bool { return d == Digest{} }

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// Short is enough of the digest for a person to compare.
func (d Digest) Short() string { return hex.EncodeToString(d[:6]) }

// MarshalText writes the digest in hexadecimal.
func (d Digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

// UnmarshalText reads what MarshalText wrote.
func (d *Digest) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(d)) {
		return fmt.Errorf("%q is not a SHA-256 digest", text)
	}
	_, err := hex.Decode(d[:], text)
	return err
}
