package remotetest

import (
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"

	api "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"github.com/klauspost/compress/zstd"
	"google.golang.org/genproto/googleapis/bytestream"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/saggar-build/saggar/internal/base/digest"
)

var (
	packer, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	unpacker, _ = zstd.NewReader(nil)
)

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

// Put stores a blob.
func (s *Server) Put(data []byte) *api.Digest {
	name := &api.Digest{Hash: digest.Of(data).String(), SizeBytes: int64(len(data))}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blobs[name.GetHash()] = data
	return name
}

// Get returns a blob.
func (s *Server) Get(name *api.Digest) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	data := s.blobs[name.GetHash()]
	if int64(len(data)) != name.GetSizeBytes() {
		return nil, status.Errorf(codes.NotFound, "no blob %s", name.GetHash())
	}
	return data, nil
}

// Decode reads a message from a blob.
func (s *Server) Decode(name *api.Digest, message proto.Message) error {
	data, err := s.Get(name)
	if err != nil {
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	return proto.Unmarshal(data, message)
}

func (s *Server) receive(name *api.Digest, data []byte, compressed bool) (err error) {
	if compressed {
		if data, err = unpacker.DecodeAll(data, nil); err != nil || !s.Zstd {
			return invalid("unexpected compressed data")
		}
	}
	if s.MaxBlob > 0 && name.GetSizeBytes() > s.MaxBlob {
		return invalid("the blob is too large")
	}
	_, absent := s.Get(name)
	if !proto.Equal(s.Put(data), name) {
		return invalid("the digest does not match")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counts.Blobs++; absent == nil {
		s.counts.Repeats++
	}
	return nil
}

func (s *Server) serve(name *api.Digest, compressed bool) ([]byte, error) {
	data, err := s.Get(name)
	if s.has(Evicted) {
		return nil, status.Error(codes.NotFound, "evicted")
	}
	if s.has(Lossy) {
		s.Misbehave("")
		return nil, status.Error(codes.DataLoss, "bad sector")
	}
	if s.has(Corrupt) && len(data) > 0 {
		data = slices.Clone(data)
		data[len(data)/2]++
	}
	if compressed {
		data = packer.EncodeAll(data, nil)
	}
	return data, err
}

// GetActionResult implements its service.
func (s *Server) GetActionResult(_ context.Context, request *api.GetActionResultRequest) (*api.ActionResult, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if result := s.results[request.GetActionDigest().GetHash()]; result != nil {
		return result, nil
	}
	return nil, status.Error(codes.NotFound, "no result")
}

// UpdateActionResult implements its service.
func (s *Server) UpdateActionResult(_ context.Context, request *api.UpdateActionResultRequest) (*api.ActionResult, error) {
	var action api.Action
	if s.ReadOnly {
		return nil, status.Error(codes.PermissionDenied, "read only")
	}
	if err := s.Decode(request.GetActionDigest(), &action); err != nil {
		return nil, err
	}
	command, err := s.Command(&action)
	if err != nil {
		return nil, err
	}
	for _, file := range request.GetActionResult().GetOutputFiles() {
		if _, err := s.Get(file.GetDigest()); err != nil || !slices.Contains(command.GetOutputPaths(), file.GetPath()) {
			return nil, invalid("the output %s is missing or undeclared", file.GetPath())
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.results[request.GetActionDigest().GetHash()] = request.GetActionResult()
	return request.GetActionResult(), nil
}

type storage struct {
	*Server
	api.UnimplementedContentAddressableStorageServer
}

func (s storage) FindMissingBlobs(_ context.Context, request *api.FindMissingBlobsRequest) (*api.FindMissingBlobsResponse, error) {
	return &api.FindMissingBlobsResponse{MissingBlobDigests: slices.DeleteFunc(request.GetBlobDigests(), func(name *api.Digest) bool {
		_, err := s.Get(name)
		return err == nil
	})}, nil
}

func (s storage) vetBatch(size int64) error {
	if s.NoBatches {
		return status.Error(codes.Unimplemented, "no batches")
	}
	if s.MaxBatch > 0 && size > s.MaxBatch {
		return invalid("the batch is too large")
	}
	return nil
}

func (s storage) BatchUpdateBlobs(_ context.Context, batch *api.BatchUpdateBlobsRequest) (*api.BatchUpdateBlobsResponse, error) {
	if err := s.vetBatch(int64(proto.Size(batch))); err != nil {
		return nil, err
	}
	var answer api.BatchUpdateBlobsResponse
	for _, request := range slices.Backward(batch.GetRequests()) {
		err := s.receive(request.GetDigest(), request.GetData(), request.GetCompressor() == api.Compressor_ZSTD)
		answer.Responses = append(answer.Responses, &api.BatchUpdateBlobsResponse_Response{Digest: request.GetDigest(), Status: status.Convert(err).Proto()})
	}
	return &answer, nil
}

func (s storage) BatchReadBlobs(_ context.Context, batch *api.BatchReadBlobsRequest) (*api.BatchReadBlobsResponse, error) {
	var answer api.BatchReadBlobsResponse
	var size int64
	for _, name := range slices.Backward(batch.GetDigests()) {
		response := &api.BatchReadBlobsResponse_Response{Digest: name}
		if slices.Contains(batch.GetAcceptableCompressors(), api.Compressor_ZSTD) {
			response.Compressor = api.Compressor_ZSTD
		}
		data, err := s.serve(name, response.GetCompressor() == api.Compressor_ZSTD)
		response.Data, response.Status = data, status.Convert(err).Proto()
		answer.Responses, size = append(answer.Responses, response), size+name.GetSizeBytes()
	}
	return &answer, s.vetBatch(size)
}

type streams struct{ *Server }

// parse reads a resource's name. middle matches what follows the instance.
func (s streams) parse(resource, middle string) (name *api.Digest, compressed bool, err error) {
	if s.Instance != "" {
		middle = regexp.QuoteMeta(s.Instance) + "/" + middle
	}
	match := regexp.MustCompile("^" + middle + `(blobs|compressed-blobs/zstd)/([0-9a-f]{64})/(\d+)$`).FindStringSubmatch(resource)
	if match == nil || match[1] != "blobs" && !s.Zstd {
		return nil, false, invalid("no such resource: %s", resource)
	}
	size, err := strconv.ParseInt(match[3], 10, 64)
	return &api.Digest{Hash: match[2], SizeBytes: size}, match[1] != "blobs", err
}

func (s streams) Read(request *bytestream.ReadRequest, stream bytestream.ByteStream_ReadServer) error {
	name, compressed, err := s.parse(request.GetResourceName(), "")
	if err != nil {
		return err
	}
	data, err := s.serve(name, compressed)
	for chunk := range slices.Chunk(data, 64<<10) {
		if err == nil {
			err = stream.Send(&bytestream.ReadResponse{Data: chunk})
		}
	}
	return err
}

func (s streams) Write(stream bytestream.ByteStream_WriteServer) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	name, compressed, err := s.parse(request.GetResourceName(), `uploads/[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}/`)
	if err != nil {
		return err
	}
	if _, absent := s.Get(name); absent == nil {
		if compressed {
			return stream.SendAndClose(&bytestream.WriteResponse{CommittedSize: -1})
		}
		return stream.SendAndClose(&bytestream.WriteResponse{CommittedSize: name.GetSizeBytes()})
	}
	var data []byte
	for {
		if request.GetWriteOffset() != int64(len(data)) {
			return invalid("the offset is wrong")
		}
		if data = append(data, request.GetData()...); request.GetFinishWrite() {
			break
		}
		if request, err = stream.Recv(); errors.Is(err, io.EOF) {
			return invalid("the write was not finished")
		} else if err != nil {
			return err
		}
	}
	if err := s.receive(name, data, compressed); err != nil {
		return err
	}
	return stream.SendAndClose(&bytestream.WriteResponse{CommittedSize: int64(len(data))})
}

func (streams) QueryWriteStatus(context.Context, *bytestream.QueryWriteStatusRequest) (*bytestream.QueryWriteStatusResponse, error) {
	return nil, status.Error(codes.Unimplemented, "writes are not resumed")
}
