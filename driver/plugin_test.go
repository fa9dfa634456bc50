//go:build unix

package driver

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
)

const roleVariable = "TEST_ROLE"

// TestMain lets the test binary play a plugin, and a Saggar that hosts one.
func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "plugin":
		Serve(&fakeDriver{cancelled: make(chan struct{}), waiting: make(chan struct{})})
	case "host":
		host(os.Args[1])
	default:
		os.Exit(m.Run())
	}
}

// host prints its plugin's process id, gives it an order, and prints the error.
func host(order string) {
	p, err := Load(context.Background(), os.Args[0], LoadOptions{Env: []string{roleVariable + "=plugin"}})
	if err == nil {
		fmt.Println(p.process.ID())
		_, err = p.Identify(context.Background(), IdentifyRequest{Path: order})
	}
	fmt.Println(err)
}

// fakeDriver does what the path in an IdentifyRequest tells it to.
type fakeDriver struct {
	Driver
	waiting, cancelled chan struct{}
}

func (p *fakeDriver) Identify(ctx context.Context, req IdentifyRequest) (Tool, error) {
	switch req.Path {
	case "not mine":
		return Tool{}, fmt.Errorf("a script: %w", ErrNotMine)
	case "unsupported":
		return Tool{}, ErrUnsupported
	case "error":
		return Tool{}, errors.New("plain")
	case "panic":
		panic("oh no")
	case "exit":
		fmt.Fprintln(os.Stderr, "first\nout of \x1bcheese")
		os.Exit(3)
	case "chatter":
		fmt.Print(strings.Repeat("x", 1<<20))
	case "hang":
		time.Sleep(time.Hour)
	case "freeze":
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		time.Sleep(time.Hour)
	case "wait":
		close(p.waiting)
		<-ctx.Done()
		close(p.cancelled)
	case "is waiting":
		<-p.waiting
	case "was cancelled":
		<-p.cancelled
	}
	return Tool{Path: req.Path, Env: req.Env}, nil
}

func (*fakeDriver) Check(context.Context, AnalyzeRequest) ([]Problem, error) { return nil, nil }

func loadPuppet(t *testing.T) *Plugin {
	t.Helper()
	p, err := Load(t.Context(), os.Args[0], LoadOptions{Env: []string{roleVariable + "=plugin"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func order(ctx context.Context, p *Plugin, what string) error {
	_, err := p.Identify(ctx, IdentifyRequest{Path: what})
	return err
}

func wantFailure(t *testing.T, err error, path, reason string) {
	t.Helper()
	var failure *PluginError
	if !errors.As(err, &failure) || !strings.HasPrefix(err.Error(), "plugin "+path+" "+reason) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %q, want one line that says that %s %s", err, path, reason)
	}
}

func TestConcurrentCallsKeepTheirBytes(t *testing.T) {
	p := loadPuppet(t)
	var calls errgroup.Group
	for i := range 20 {
		calls.Go(func() error {
			want := Tool{Path: "/caf\xe9/" + strconv.Itoa(i), Env: []string{"", strings.Repeat("v", i<<16)}}
			got, err := p.Identify(t.Context(), IdentifyRequest{Path: want.Path, Env: want.Env})
			if !cmp.Equal(want, got) {
				t.Errorf("asked about %q, heard of %q", want.Path, got.Path)
			}
			return err
		})
	}
	if err := errors.Join(calls.Wait(), order(t.Context(), p, "chatter")); err != nil {
		t.Fatal(err)
	}
}

func TestErrorsKeepTheirMeaning(t *testing.T) {
	p := loadPuppet(t)
	for what, want := range map[string]wireError{
		"not mine":    {Message: "a script: " + ErrNotMine.Error(), NotMine: true},
		"unsupported": {Message: ErrUnsupported.Error(), Unsupported: true},
		"error":       {Message: "plain"},
	} {
		if got := *toWire(order(t.Context(), p, what)); got != want {
			t.Errorf("%s: got %#v, want %#v", what, got, want)
		}
	}
}

func TestOnlyAnnouncedCapabilitiesAreCalled(t *testing.T) {
	p := loadPuppet(t)
	if _, err := p.Check(t.Context(), AnalyzeRequest{}); err != nil {
		t.Errorf("Check: %v", err)
	}
	if _, err := p.Find(t.Context(), FindRequest{}); !errors.Is(err, ErrUnsupported) {
		t.Errorf("Find: got %v, want ErrUnsupported", err)
	}
}

func TestCancellingReachesTheDriver(t *testing.T) {
	p := loadPuppet(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		_ = order(t.Context(), p, "is waiting")
	}()
	if err := order(ctx, p, "wait"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
	if err := order(t.Context(), p, "was cancelled"); err != nil {
		t.Error(err)
	}
}

func TestFailureDuringACall(t *testing.T) {
	for what, reason := range map[string]string{
		"panic":  "crashed during Identify (exit status 2: panic: oh no)",
		"exit":   "crashed during Identify (exit status 3: out of  cheese)",
		"hang":   "did not answer Identify within 100ms",
		"freeze": "did not answer Identify within 100ms",
	} {
		p := loadPuppet(t)
		if strings.Contains(reason, "within") {
			p.timeout = 100 * time.Millisecond
		}
		wantFailure(t, order(t.Context(), p, what), os.Args[0], reason)
		wantFailure(t, order(t.Context(), p, "anything"), os.Args[0], reason)
		if !p.process.awaitExit() {
			t.Errorf("%s: the plugin still runs", what)
		}
	}
}

func TestFailureToStart(t *testing.T) {
	for _, test := range []struct{ script, reason string }{
		{"", "cannot start: fork/exec: exec format error"},
		{"#!/bin/sh\necho no licence >&2; exit 4", "ended before it was ready (exit status 4: no licence)"},
		{"#!/bin/sh\nkill -KILL $$", "ended before it was ready (signal: killed)"},
		{"#!/bin/sh\nexec yes hello", `is not a Saggar driver: it printed "hello"`},
		{"#!/bin/sh\necho \"1|7|unix|$0.sock|netrpc|\"; sleep 60", "speaks protocol version 7, and this Saggar speaks version 1"},
		{"#!/bin/sh\necho \"1|1|unix|$0.sock|netrpc|\"", "failed the handshake: dial unix"},
		{"#!/bin/sh\nsleep 60", "did not start within 100ms"},
	} {
		path := filepath.Join(t.TempDir(), "saggar-driver-bad")
		if err := os.WriteFile(path, []byte(test.script), 0o700); err != nil {
			t.Fatal(err)
		}
		var opts LoadOptions
		if strings.Contains(test.reason, "within") {
			opts.Timeout = 100 * time.Millisecond
		}
		_, err := Load(t.Context(), path, opts)
		wantFailure(t, err, path, test.reason)
	}
}

func TestAnyTemporaryFolderWorksAndStaysClean(t *testing.T) {
	base := t.TempDir()
	for _, name := range []string{strings.Repeat("long", 40), "a|b", "missing"} {
		dir := filepath.Join(base, name)
		if name != "missing" {
			if err := os.Mkdir(dir, 0o700); err != nil {
				t.Fatal(err)
			}
		}
		t.Setenv("TMPDIR", dir)
		p := loadPuppet(t)
		if err := order(t.Context(), p, "anything"); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if _, err := os.Stat(filepath.Dir(p.conn.RemoteAddr().String())); err == nil {
			t.Errorf("%s: the socket's folder is still there", name)
		}
	}
}

func hostCommand(order string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], order)
	cmd.Env = append(os.Environ(), roleVariable+"=host")
	return cmd
}

func TestACrashPrintsNothing(t *testing.T) {
	output, err := hostCommand("panic").CombinedOutput()
	if lines := strings.Split(strings.TrimSpace(string(output)), "\n"); err != nil || len(lines) != 2 || !strings.Contains(lines[1], "oh no") {
		t.Errorf("want the host's own two lines, got %v:\n%s", err, output)
	}
}

func TestPluginDiesWithItsHost(t *testing.T) {
	// The plugin inherits this pipe, which so reads to its end only once both
	// processes are gone.
	alive, held, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd := hostCommand("hang")
	cmd.Stdout, cmd.ExtraFiles = held, []*os.File{held}
	if err := errors.Join(cmd.Start(), held.Close(), alive.SetReadDeadline(time.Now().Add(time.Minute))); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(alive)
	lines.Scan()
	if _, err := strconv.Atoi(lines.Text()); err != nil {
		t.Errorf("the host printed %q", lines.Text())
	}
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	if lines.Scan() || lines.Err() != nil {
		t.Errorf("the plugin outlived its host: %q, %v", lines.Text(), lines.Err())
	}
}

func TestRunByHandExplainsItself(t *testing.T) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), roleVariable+"=plugin")
	if output, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(output), "is a driver for Saggar") {
		t.Errorf("got %v: %s", err, output)
	}
}
