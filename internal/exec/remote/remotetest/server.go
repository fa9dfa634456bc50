// Package remotetest is a Remote Execution API server for tests and benchmarks. It
// listens on loopback, keeps everything in memory, refuses what the specification
// forbids a client, counts what it is sent, and misbehaves on request.
package remotetest

import (
	"context"
	"crypto/tls"
	"net"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"cloud.google.com/go/longrunning/autogen/longrunningpb"
	api "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"
	"github.com/bazelbuild/remote-apis/build/bazel/semver"
	"google.golang.org/genproto/googleapis/bytestream"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"
)

// Options describe a Server. The zero value is a plain one with one worker.
type Options struct {
	Instance string
	// Token, if set, must be the value of the header "authorization".
	Token string
	TLS   *tls.Config
	// Zstd offers compression. NoBatches makes the batch calls unimplemented.
	Zstd, NoBatches bool
	// MaxBatch and MaxBlob are announced and enforced, if not 0.
	MaxBatch, MaxBlob int64
	ReadOnly          bool
	// Latency is added to every call.
	Latency time.Duration
	Workers int
	// Platform is the one property, as NAME=value, that the workers have. An
	// action that asks for any other stays queued.
	Platform string
	// Dir is where actions run.
	Dir string
	// Run, if set, stands in for the workers' work.
	Run func(s *Server, action *api.Action) (*api.ActionResult, error)
}

// Fault is a way to misbehave.
type Fault string

// The faults.
const (
	// Flaky refuses the first two calls of each method as unavailable.
	Flaky Fault = "flaky"
	// Full refuses every action as unavailable, as a server without a queue may.
	Full Fault = "full"
	// Silent answers nothing.
	Silent Fault = "silent"
	// Corrupt spoils every blob that is read, and Evicted has none to read.
	Corrupt Fault = "corrupt"
	Evicted Fault = "evicted"
	// Lossy fails the next read of a blob, as a bad disk would.
	Lossy Fault = "lossy"
	// Forgetful loses all blobs just before the next action runs.
	Forgetful Fault = "forgetful"
	// Dropping ends each Execute after its first message, and Amnesic also
	// forgets the next operation.
	Dropping Fault = "dropping"
	Amnesic  Fault = "amnesic"
	// Stuck never ends an action. Dying ends the server at the next, and Freezing
	// makes it Silent then.
	Stuck    Fault = "stuck"
	Dying    Fault = "dying"
	Freezing Fault = "freezing"
	// Holding starts actions, and does not do them until the fault ends. It is Dropping
	// too, so that Followed tells when the client knows their names.
	Holding Fault = "holding"
	// Greedy adds an output that no action asked for.
	Greedy Fault = "greedy"
)

// Counts is what a Server has seen.
type Counts struct {
	// Calls are by method.
	Calls map[string]int
	// Received and Sent are the bytes of messages.
	Received, Sent int64
	// Blobs counts those received, and Repeats those that were there already.
	Blobs, Repeats int
	// Busiest is the most actions that were under way at once.
	Busiest int
	// Cancelled counts the operations that were cancelled while under way.
	Cancelled int
}

// Server is a running server.
type Server struct {
	Options
	// Address is as a setting spells it.
	Address string

	grpc     *grpc.Server
	stopped  context.Context
	stop     context.CancelFunc
	workers  chan struct{}
	actions  sync.WaitGroup
	followed atomic.Int64

	mu    sync.Mutex
	fault Fault
	// mended closes when the fault is replaced.
	mended chan struct{}
	// tries counts each method's calls since the fault was set, and serial the operations.
	tries      map[string]int
	serial     int
	counts     Counts
	busy       int
	blobs      map[string][]byte
	results    map[string]*api.ActionResult
	operations map[string]*operation
}

// Start starts a server on a free port.
func Start(options Options) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{
		Options: options, Address: "grpc://" + listener.Addr().String(), workers: make(chan struct{}, max(options.Workers, 1)),
		counts: Counts{Calls: map[string]int{}}, blobs: map[string][]byte{}, results: map[string]*api.ActionResult{}, operations: map[string]*operation{},
	}
	s.Misbehave("")
	s.stopped, s.stop = context.WithCancel(context.Background())
	setup := []grpc.ServerOption{
		grpc.StatsHandler(meter{s}),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			if named, ok := request.(interface{ GetInstanceName() string }); ok && named.GetInstanceName() != s.Instance {
				return nil, status.Error(codes.InvalidArgument, "no such instance")
			}
			if err := s.admit(ctx, info.FullMethod); err != nil {
				return nil, err
			}
			return handle(ctx, request)
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			if err := s.admit(stream.Context(), info.FullMethod); err != nil {
				return err
			}
			return handle(service, stream)
		}),
	}
	if options.TLS != nil {
		s.Address, setup = "grpcs://"+listener.Addr().String(), append(setup, grpc.Creds(credentials.NewTLS(options.TLS)))
	}
	s.grpc = grpc.NewServer(setup...)
	api.RegisterCapabilitiesServer(s.grpc, s)
	api.RegisterActionCacheServer(s.grpc, s)
	api.RegisterContentAddressableStorageServer(s.grpc, storage{Server: s})
	api.RegisterExecutionServer(s.grpc, s)
	longrunningpb.RegisterOperationsServer(s.grpc, &operations{Server: s})
	bytestream.RegisterByteStreamServer(s.grpc, streams{s})
	go func() { _ = s.grpc.Serve(listener) }()
	return s, nil
}

// Stop breaks every connection, and ends the actions.
func (s *Server) Stop() {
	s.grpc.Stop()
	s.stop()
	s.actions.Wait()
}

// Misbehave sets the one fault. The empty one ends it.
func (s *Server) Misbehave(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.mended != nil {
		close(s.mended)
	}
	s.fault, s.tries, s.mended = fault, map[string]int{}, make(chan struct{})
}

func (s *Server) has(fault Fault) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fault == fault
}

// Followed is how many calls of WaitExecution are under way.
func (s *Server) Followed() int { return int(s.followed.Load()) }

// TakeCounts returns the counts since the last call.
func (s *Server) TakeCounts() Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := s.counts
	s.counts = Counts{Calls: map[string]int{}}
	return counts
}

func (s *Server) admit(ctx context.Context, method string) error {
	s.mu.Lock()
	s.counts.Calls[path.Base(method)]++
	s.tries[method]++
	fault, tries := s.fault, s.tries[method]
	s.mu.Unlock()
	time.Sleep(s.Latency)
	given := metadata.ValueFromIncomingContext(ctx, "authorization")
	switch {
	case s.Token != "" && (len(given) != 1 || given[0] != s.Token):
		return status.Errorf(codes.Unauthenticated, "the token %q is not valid", given)
	case fault == Silent:
		<-ctx.Done()
		return ctx.Err()
	case fault == Flaky && tries <= 2:
		return status.Error(codes.Unavailable, "try again")
	case fault == Full && path.Base(method) == "Execute":
		return status.Error(codes.Unavailable, "all workers are busy")
	}
	return nil
}

// GetCapabilities implements its service.
func (s *Server) GetCapabilities(context.Context, *api.GetCapabilitiesRequest) (*api.ServerCapabilities, error) {
	caches := &api.CacheCapabilities{
		DigestFunctions: []api.DigestFunction_Value{api.DigestFunction_SHA256}, MaxBatchTotalSizeBytes: s.MaxBatch, MaxCasBlobSizeBytes: s.MaxBlob,
		ActionCacheUpdateCapabilities: &api.ActionCacheUpdateCapabilities{UpdateEnabled: !s.ReadOnly},
	}
	if s.Zstd {
		caches.SupportedCompressors = []api.Compressor_Value{api.Compressor_ZSTD}
		caches.SupportedBatchUpdateCompressors = caches.SupportedCompressors
	}
	return &api.ServerCapabilities{
		LowApiVersion: &semver.SemVer{Major: 2}, HighApiVersion: &semver.SemVer{Major: 2, Minor: 3}, CacheCapabilities: caches,
		ExecutionCapabilities: &api.ExecutionCapabilities{DigestFunction: api.DigestFunction_SHA256, ExecEnabled: true},
	}, nil
}

// meter counts bytes.
type meter struct{ *Server }

func (meter) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (meter) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (meter) HandleConn(context.Context, stats.ConnStats)                       {}

func (m meter) HandleRPC(_ context.Context, event stats.RPCStats) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch event := event.(type) {
	case *stats.InPayload:
		m.counts.Received += int64(event.WireLength)
	case *stats.OutPayload:
		m.counts.Sent += int64(event.WireLength)
	}
}
