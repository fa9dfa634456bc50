package remote

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"math/big"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/exec/remote/remotetest"
	"github.com/saggar-build/saggar/internal/store/cache"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, options remotetest.Options) (*remotetest.Server, config.Remote) {
	s, err := remotetest.Start(options)
	must(t, err)
	t.Cleanup(s.Stop)
	_, host, _ := strings.Cut(s.Address, "://")
	return s, config.Remote{Cache: config.Address{Host: host, TLS: options.TLS != nil}, Instance: options.Instance, Upload: true, Timeout: time.Minute}
}

// user is a client with a home of its own.
type user struct {
	*Client
	warnings []string
}

func newUser(t *testing.T, settings config.Remote) *user {
	u := &user{}
	u.Client = New(settings, cache.Open(t.TempDir()), func(line string) { u.warnings = append(u.warnings, line) })
	t.Cleanup(func() { u.Close(false) })
	return u
}

// publish uploads a result with those outputs, and waits for that.
func (u *user) publish(t *testing.T, outputs ...[]byte) {
	result := &cache.Result{}
	for _, data := range outputs {
		blob, err := u.local.PutBytes(data)
		must(t, err)
		result.Outputs = append(result.Outputs, cache.Output{Path: "/out", Blob: blob})
	}
	u.Publish(Entry{Probes: []files.Probe{{Path: "/in"}}, Result: result, Outputs: len(outputs)})
	u.uploads.Wait()
}

// find returns the outputs that publish uploaded, or nil.
func (u *user) find(t *testing.T, count int, unfit error) (outputs [][]byte) {
	if !u.Fetch(t.Context(), Lookup{
		Outputs: count, Key: func([]files.Probe) (cache.ResultKey, bool) { return cache.ResultKey{}, true },
		Fits: func(*cache.Result) error { return unfit },
	}) {
		return nil
	}
	result, _ := u.local.Result(cache.ResultKey{})
	for _, output := range result.Outputs {
		data, err := u.local.Bytes(output.Blob)
		must(t, err)
		outputs = append(outputs, data)
	}
	return outputs
}

func (u *user) expectWarning(t *testing.T, words string) {
	t.Helper()
	if len(u.warnings) != 1 || !strings.Contains(u.warnings[0], words) {
		t.Errorf("the warnings are %q, want one with %q", u.warnings, words)
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = mathrand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestBlobsOfEverySizeWithEveryKindOfServer(t *testing.T) {
	outputs := [][]byte{{}, []byte("x"), noise(3000), noise(chunkSize), noise(5 << 20), bytes.Repeat([]byte("text"), 1<<20)}
	received := map[string]int64{}
	for name, options := range map[string]remotetest.Options{
		"plain": {}, "zstd": {Zstd: true, Instance: "a/b"}, "small batches": {MaxBatch: 4096}, "no batches": {NoBatches: true, Zstd: true},
	} {
		t.Run(name, func(t *testing.T) {
			server, settings := start(t, options)
			first, second := newUser(t, settings), newUser(t, settings)
			first.publish(t, outputs...)
			received[name] = server.TakeCounts().Received
			if got := second.find(t, len(outputs), nil); !cmp.Equal(got, outputs, cmp.Comparer(bytes.Equal)) || len(first.warnings)+len(second.warnings) > 0 {
				t.Errorf("got %d outputs; warnings %q %q", len(got), first.warnings, second.warnings)
			}
			second.publish(t, outputs...)
			if counts := server.TakeCounts(); counts.Blobs > 0 {
				t.Errorf("%d blobs were sent again", counts.Blobs)
			}
		})
	}
	if saved := received["plain"] - received["zstd"]; saved < 3<<20 {
		t.Errorf("compression saved %d bytes", saved)
	}
}

func TestStepsThatShareBlobsSendThemOnce(t *testing.T) {
	server, settings := start(t, remotetest.Options{Latency: 5 * time.Millisecond})
	s := newUser(t, settings).cache
	must(t, s.ready(t.Context()))
	var contents []Content
	for size := range 300 {
		contents = append(contents, ContentOf(noise(size+1)))
	}
	var steps sync.WaitGroup
	for i := range 8 {
		steps.Go(func() {
			if err := s.store(t.Context(), contents[i*10:]); err != nil {
				t.Error(err)
			}
			for _, content := range contents[i*10:] {
				if _, err := server.Get(toWire(content.Blob)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	steps.Wait()
	if counts := server.TakeCounts(); counts.Blobs != len(contents) || counts.Calls["BatchUpdateBlobs"] > 8 {
		t.Errorf("%+v", counts)
	}
}

func TestAStepIsNotTiedToAnothersUpload(t *testing.T) {
	server, settings := start(t, remotetest.Options{})
	s := newUser(t, settings).cache
	must(t, s.ready(t.Context()))
	shared, reading, fail := ContentOf([]byte("shared")), make(chan struct{}), make(chan struct{})
	vanishing := Content{Blob: ContentOf([]byte("own")).Blob, Open: func() (io.ReadCloser, error) {
		close(reading)
		<-fail
		return nil, os.ErrNotExist
	}}
	go func() { _ = s.store(t.Context(), []Content{shared, vanishing}) }()
	<-reading
	interrupted, interrupt := context.WithCancel(t.Context())
	interrupt()
	if err := s.store(interrupted, []Content{shared}); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted step got %v", err)
	}
	// By the time that this step reads its own blob, it has left the shared one to the first.
	later := ContentOf([]byte("later"))
	must(t, s.store(t.Context(), []Content{shared, {Blob: later.Blob, Open: func() (io.ReadCloser, error) {
		close(fail)
		return later.Open()
	}}}))
	_, err := server.Get(toWire(shared.Blob))
	must(t, err)
}

func TestATrickleIsNoProgress(t *testing.T) {
	s := newServer(config.Address{}, &config.Remote{})
	_ = s.call(t.Context(), 200*time.Millisecond, func(ctx context.Context, progress func(int)) error {
		for i := 0; i < 10_000 && pause(ctx, time.Millisecond) == nil; i++ {
			progress(1)
		}
		return nil
	})
	if s.life.Err() == nil {
		t.Error("the server was not given up")
	}
}

func TestWhatIsNotTheBlobIsRefused(t *testing.T) {
	for _, options := range []remotetest.Options{{}, {Zstd: true}} {
		server, settings := start(t, options)
		s := newUser(t, settings).cache
		must(t, s.ready(t.Context()))
		for _, size := range []int{100, 2 * maxBatch} {
			content := ContentOf(noise(size))
			changed := Content{Blob: content.Blob, Open: ContentOf(noise(size + 1)).Open}
			if err := s.store(t.Context(), []Content{changed}); !errors.Is(err, errUnusable) {
				t.Errorf("a changed file of %d bytes was sent: %v", size, err)
			}
			must(t, s.store(t.Context(), []Content{content}))
			for fault, want := range map[remotetest.Fault]error{remotetest.Corrupt: errCorrupt, remotetest.Evicted: errEvicted} {
				server.Misbehave(fault)
				if err := s.fetch(t.Context(), wanted{Blob: content.Blob, sink: Into(new([]byte))}); !errors.Is(err, want) {
					t.Errorf("%d bytes, %s: %v", size, fault, err)
				}
			}
			server.Misbehave("")
		}
	}
}

func TestCompressedDataCannotOutgrowItsDigest(t *testing.T) {
	bomb := Compress(make([]byte, 8<<20))
	var read int64
	err := wanted{Blob: ContentOf([]byte("small")).Blob, sink: func(content io.Reader) (err error) {
		read, err = io.Copy(io.Discard, content)
		return err
	}}.take(bytes.NewReader(bomb), true)
	if _, tooLarge := Decompress(bomb, 1<<20); !errors.Is(err, errCorrupt) || read > 5 || tooLarge == nil {
		t.Errorf("read %d bytes: %v; %v", read, err, tooLarge)
	}
}

func TestAResultThatDoesNotFitIsNotStored(t *testing.T) {
	_, settings := start(t, remotetest.Options{})
	newUser(t, settings).publish(t, []byte("x"))
	u := newUser(t, settings)
	got := u.find(t, 1, errors.New("it would write\n\x1b[2Jelsewhere"))
	if _, stored := u.local.Result(cache.ResultKey{}); stored || got != nil {
		t.Error("it was taken")
	}
	u.expectWarning(t, "it would write [2Jelsewhere")
}

func TestTheLimitOnBlobsIsHonoured(t *testing.T) {
	server, settings := start(t, remotetest.Options{MaxBlob: 1000})
	u := newUser(t, settings)
	u.publish(t, noise(1001))
	u.expectWarning(t, "no file of more than 1000 bytes")
	if counts := server.TakeCounts(); counts.Calls["BatchUpdateBlobs"] > 0 || !u.Uploads() {
		t.Errorf("%+v", counts)
	}
}

func TestTLSWithAClientCertificate(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	certPEM, keyPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})
	certPath, keyPath := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	must(t, errors.Join(os.WriteFile(certPath, certPEM, 0o600), os.WriteFile(keyPath, keyPEM, 0o600)))
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	must(t, err)
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(certPEM)
	_, settings := start(t, remotetest.Options{TLS: &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert}})

	settings.CA, settings.Cert, settings.Key = certPath, certPath, keyPath
	newUser(t, settings).publish(t, []byte("x"))
	if u := newUser(t, settings); u.find(t, 1, nil) == nil {
		t.Fatalf("no result: %q", u.warnings)
	}
	for warning, paths := range map[string][3]string{
		"unknown authority": {"", certPath, keyPath}, "goes on without it": {certPath}, "holds no PEM certificate": {keyPath},
	} {
		t.Run(warning, func(t *testing.T) {
			t.Parallel()
			settings := settings
			settings.CA, settings.Cert, settings.Key = paths[0], paths[1], paths[2]
			u := newUser(t, settings)
			if u.find(t, 1, nil) != nil {
				t.Error("there was a result")
			}
			u.expectWarning(t, warning)
		})
	}
}

func TestRetries(t *testing.T) {
	advised, err := status.New(codes.FailedPrecondition, "later").WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(time.Second)})
	must(t, err)
	if delay, passing := retryDelay(advised.Err(), 1); !passing || delay != time.Second {
		t.Errorf("the server's advice gave %v, %v", delay, passing)
	}
	if _, passing := retryDelay(status.Error(codes.InvalidArgument, "never"), 1); passing {
		t.Error("a refusal is tried again")
	}
	var total, last time.Duration
	for tries := 1; tries < maxTries; tries++ {
		delay, _ := retryDelay(status.Error(codes.Unavailable, "soon"), tries)
		if total += delay; delay <= last || total > 2*time.Second {
			t.Errorf("pause %d is %v, after %v, and makes %v", tries, delay, last, total)
		}
		last = delay
	}
}

func TestSharedPrefixesCannotOutgrowTheLimit(t *testing.T) {
	probes := []files.Probe{{Path: "/long/shared/prefix/a"}, {Path: "/long/shared/prefix/b"}}
	set, size := cache.EncodeProbes(probes), 2*len(probes[0].Path)
	if _, ok := cache.DecodeProbes(set, 2, size); !ok {
		t.Error("a set within the limits was refused")
	}
	if _, ok := cache.DecodeProbes(set, 1, size); ok {
		t.Error("too many probes were accepted")
	}
	if _, ok := cache.DecodeProbes(set, 2, size-1); ok {
		t.Error("too many bytes were accepted")
	}
	set[0]-- // The set now understates the size of its paths.
	if _, ok := cache.DecodeProbes(set, 2, size-1); ok {
		t.Error("a set was accepted by the size that it claims")
	}
}

func TestSetsOfPaths(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var probes []files.Probe
		for _, path := range rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "paths") {
			probes = append(probes, files.Probe{Path: string(path), Query: files.Query(len(path) % 3)})
		}
		if got, err := decompressProbes(compressProbes(probes)); err != nil || !cmp.Equal(got, probes) {
			t.Fatal(got, err)
		}
		got, _ := decompressProbes(Compress(rapid.SliceOf(rapid.Byte()).Draw(t, "junk")))
		for _, probe := range got {
			if probe.Query > files.Names {
				t.Fatal(probe)
			}
		}
	})
}
