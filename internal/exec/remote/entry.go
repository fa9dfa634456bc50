package remote

import (
	"bytes"
	"context"
	"slices"
	"strconv"

	api "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/saggar-build/saggar/internal/base/codec"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/store/cache"
)

// Each phase of a key has an entry in the action cache, under an action that is
// never run and whose command spells the key. An entry is a list of blobs, which
// the server sees as the output files 0, 1 and so on, and so keeps alive.
const (
	// An index lists sets of paths, the newest first. The names carry the version.
	indexEntry = "saggar index 2"
	// A result lists a manifest, and then the outputs.
	resultEntry = "saggar result 1"

	maxProbeSets = 8
	// maxDescription bounds a manifest or a compressed set, and maxPlainSet a
	// decompressed set and the sum of its paths.
	maxDescription = 8 << 20
	maxPlainSet    = 64 << 20
	maxProbes      = 1 << 20
)

// entryRef is the place of one entry.
type entryRef struct {
	blobSet
	action *api.Digest
	length int
}

// newEntryRef returns the place for a key's entry of at most length blobs.
func newEntryRef(kind string, key digest.Digest, length int) *entryRef {
	s := &entryRef{length: length}
	names := make([]string, length)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	s.action = s.addMessage(&api.Action{
		CommandDigest:   s.addMessage(newCommand([]string{"false", kind, key.String()}, names, nil)),
		InputRootDigest: s.addMessage(&api.Directory{}),
	})
	return s
}

// newCommand sets the deprecated fields too, which are all that old servers read.
func newCommand(args, outputs []string, platform *api.Platform) *api.Command {
	outputs = slices.Compact(slices.Sorted(slices.Values(outputs)))
	return &api.Command{Arguments: args, OutputPaths: outputs, OutputFiles: outputs, Platform: platform}
}

// get returns an entry's blobs, without sinks, or nil if there is no entry.
func (s *server) get(ctx context.Context, at *entryRef) ([]wanted, error) {
	result, err := callUnary(ctx, s, s.settings.Timeout, api.NewActionCacheClient(s.control).GetActionResult,
		&api.GetActionResultRequest{InstanceName: s.settings.Instance, ActionDigest: at.action, InlineOutputFiles: []string{"0"}})
	if status.Code(err) == codes.NotFound {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var blobs []wanted
	for i := range at.length {
		file := outputFile(result, strconv.Itoa(i))
		if file == nil {
			break
		}
		blob, err := fromWire(file.GetDigest(), maxBlob)
		if err != nil {
			return nil, err
		}
		blobs = append(blobs, wanted{Blob: blob, inline: file.GetContents()})
	}
	return blobs, nil
}

func outputFile(result *api.ActionResult, path string) *api.OutputFile {
	for _, file := range result.GetOutputFiles() {
		if file.GetPath() == path {
			return file
		}
	}
	return nil
}

// put writes an entry. The server must already have the entry's action and its blobs.
func (s *server) put(ctx context.Context, at *entryRef, blobs []cache.Blob) error {
	result := &api.ActionResult{ExecutionMetadata: &api.ExecutedActionMetadata{Worker: "saggar"}}
	for i, blob := range blobs {
		result.OutputFiles = append(result.OutputFiles, &api.OutputFile{Path: strconv.Itoa(i), Digest: toWire(blob)})
	}
	_, err := callUnary(ctx, s, s.settings.Timeout, api.NewActionCacheClient(s.control).UpdateActionResult,
		&api.UpdateActionResultRequest{InstanceName: s.settings.Instance, ActionDigest: at.action, ActionResult: result})
	return err
}

// description fetches a manifest or a set of paths.
func (s *server) description(ctx context.Context, w wanted) (data []byte, err error) {
	if w.Size > maxDescription {
		return nil, errMalformed
	}
	w.sink = Into(&data)
	err = s.fetch(ctx, w)
	return data, err
}

const errMalformed = unusableError("it holds an entry that Saggar did not write")

func compressProbes(probes []files.Probe) []byte { return Compress(cache.EncodeProbes(probes)) }

func decompressProbes(data []byte) ([]files.Probe, error) {
	data, err := Decompress(data, maxPlainSet)
	if err != nil {
		return nil, errMalformed
	}
	probes, ok := cache.DecodeProbes(data, maxProbes, maxPlainSet)
	if !ok {
		return nil, errMalformed
	}
	return probes, nil
}

// encodeManifest names the key, so that an entry in the wrong place is noticed.
func encodeManifest(key cache.ResultKey, result *cache.Result) []byte {
	e := codec.Encoder{Data: slices.Clone(key[:])}
	result.Encode(&e)
	return e.Data
}

func decodeManifest(key cache.ResultKey, data []byte) (*cache.Result, error) {
	data, named := bytes.CutPrefix(data, key[:])
	result, ok := cache.DecodeResult(data)
	if !named || !ok {
		return nil, errMalformed
	}
	return result, nil
}
