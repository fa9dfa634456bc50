//go:build unix

package jobserver

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestFind(t *testing.T) {
	for makeflags, want := range map[string]string{
		"":                                "",
		"ks -j3":                          "",
		" -j3 --jobserver-auth=fifo:/a=b": "fifo:/a=b",
		"kn --jobserver-auth=fifo:/a":     "",
		"--no-print-directory --jobserver-auth=fifo:/a":   "fifo:/a",
		"--jobserver-auth=3,4 --jobserver-auth=fifo:/a":   "fifo:/a",
		"--jobserver-auth=fifo:/a --jobserver-auth=-2,-2": "",
		"--jobserver-auth=3,4":                            "Pipe-based protocol is not supported!",
		"--jobserver-fds=x":                               "Invalid file descriptor pair [x]",
		"--jobserver-auth=gmake_semaphore_1":              "Semaphore mode is not supported on Posix!",
	} {
		got, err := Find(makeflags)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", makeflags, got, want)
		}
	}
}

func TestTokensGoBackAsTheyCame(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fifo")
	if err := unix.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	server, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = server.Close() }()
	client, err := Open(fifoPrefix + path)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	_, _ = server.WriteString("ab")
	if got := [...]bool{client.TryAcquire(), client.TryAcquire(), client.TryAcquire()}; got != [...]bool{true, true, false} {
		t.Fatalf("got %v of two tokens", got)
	}
	client.Release()
	client.Release()
	tokens := make([]byte, 8)
	if n, _ := server.Read(tokens); string(tokens[:n]) != "ba" {
		t.Errorf("got back %q", tokens[:n])
	}
}

func TestOpenRefusesAPlainFile(t *testing.T) {
	if _, err := Open(fifoPrefix + "jobserver.go"); err == nil {
		t.Error("no error")
	}
}
