package remote

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"strings"
	"sync"

	api "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/proto"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/store/cache"
)

const (
	// maxBlob bounds an output.
	maxBlob = 4 << 30
	// maxBatch is well below gRPC's usual limit, and lets batches overlap.
	maxBatch = 1 << 20
	// batchOverhead is what a blob's digest and framing add to a batch, at most.
	batchOverhead = 128
	// chunkSize is that of a stream's messages.
	chunkSize = 256 << 10
	// maxWindow bounds the memory that a compressed stream can claim.
	maxWindow = 128 << 20
)

// errUnusable marks a fault of one blob or entry, and not of the whole server.
var errUnusable = errors.New("unusable")

type unusableError string

func (u unusableError) Error() string      { return string(u) }
func (unusableError) Is(target error) bool { return target == errUnusable }

func unusablef(format string, args ...any) error { return unusableError(fmt.Sprintf(format, args...)) }

// Content is a blob, and the way to its bytes.
type Content struct {
	cache.Blob
	Open func() (io.ReadCloser, error)
}

// ContentOf returns the Content of data.
func ContentOf(data []byte) Content {
	return Content{
		Blob: cache.Blob{Digest: digest.Of(data), Size: int64(len(data))},
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
	}
}

// blobSet collects the blobs that a request refers to.
type blobSet struct {
	contents []Content
	// err is the first message's that could not be encoded.
	err error
}

func (p *blobSet) add(content Content) *api.Digest {
	p.contents = append(p.contents, content)
	return toWire(content.Blob)
}

func (p *blobSet) addMessage(message proto.Message) *api.Digest {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
	if err != nil && p.err == nil {
		p.err = unusablef("the protocol cannot name one of its files: %v", err)
	}
	return p.add(ContentOf(data))
}

func toWire(blob cache.Blob) *api.Digest {
	return &api.Digest{Hash: blob.Digest.String(), SizeBytes: blob.Size}
}

func fromWire(wire *api.Digest, limit int64) (cache.Blob, error) {
	blob := cache.Blob{Size: wire.GetSizeBytes()}
	if blob.Digest.UnmarshalText([]byte(wire.GetHash())) != nil || blob.Size < 0 {
		return blob, unusablef("it sent a malformed digest")
	}
	if blob.Size > limit {
		return blob, unusablef("it offers a blob of %d bytes, and the limit is %d", blob.Size, limit)
	}
	return blob, nil
}

// resource names a blob for ByteStream. prefix is empty or ends with a slash.
func (s *server) resource(prefix string, blob cache.Blob, compressed bool) string {
	kind := "blobs"
	if compressed {
		kind = "compressed-blobs/zstd"
	}
	return strings.TrimPrefix(fmt.Sprintf("%s/%s%s/%s/%d", s.settings.Instance, prefix, kind, blob.Digest, blob.Size), "/")
}

func hasZstd(compressors []api.Compressor_Value) bool {
	return slices.Contains(compressors, api.Compressor_ZSTD)
}

// batches groups blobs for the batch calls. The rest have to be streamed.
func batches[T any](s *server, items []T, size func(T) int64) (groups [][]T, rest []T) {
	limit := int64(maxBatch)
	if most := s.abilities.GetCacheCapabilities().GetMaxBatchTotalSizeBytes(); most > 0 {
		limit = min(limit, most)
	}
	room := int64(0)
	for _, item := range items {
		need := size(item) + batchOverhead
		if need > limit {
			rest = append(rest, item)
			continue
		}
		if need > room {
			groups, room = append(groups, nil), limit
		}
		groups[len(groups)-1], room = append(groups[len(groups)-1], item), room-need
	}
	return groups, rest
}

// checkedReader reads a blob, and fails in place of ending unless it was that blob. It
// never yields more than the blob's size.
type checkedReader struct {
	from     io.Reader
	blob     cache.Blob
	sum      hash.Hash
	size     int64
	mismatch error
}

func check(from io.Reader, blob cache.Blob, mismatch error) io.Reader {
	return &checkedReader{from: from, blob: blob, sum: sha256.New(), mismatch: mismatch}
}

func (c *checkedReader) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	_, _ = c.sum.Write(p[:n])
	c.size += int64(n)
	if c.size > c.blob.Size || err == io.EOF && (c.size < c.blob.Size || digest.Digest(c.sum.Sum(nil)) != c.blob.Digest) {
		return 0, c.mismatch
	}
	return n, err
}

// The options are constant and valid, so these constructors cannot fail.

var compressor = sync.OnceValue(func() *zstd.Encoder { return newCompressor(nil) })

func newCompressor(to io.Writer) *zstd.Encoder {
	options := []zstd.EOption{zstd.WithEncoderLevel(zstd.SpeedFastest)}
	if to != nil {
		options = append(options, zstd.WithEncoderConcurrency(1))
	}
	encoder, _ := zstd.NewWriter(to, options...)
	return encoder
}

// Compress returns data in the zstd format.
func Compress(data []byte) []byte { return compressor().EncodeAll(data, nil) }

func decompressor(from io.Reader) io.ReadCloser {
	decoder, _ := zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	return decoder.IOReadCloser()
}

// Decompress undoes Compress, unless that gives more than limit bytes.
func Decompress(data []byte, limit int64) ([]byte, error) {
	plain := decompressor(bytes.NewReader(data))
	defer plain.Close()
	data, err := io.ReadAll(io.LimitReader(plain, limit+1))
	if err != nil || int64(len(data)) > limit {
		return nil, unusablef("it sent compressed data that is damaged or too large")
	}
	return data, nil
}
