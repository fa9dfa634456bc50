//go:build unix

package jobserver

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// Client borrows tokens. It is not safe for concurrent use.
type Client struct {
	fd int
	// held are the bytes that we have read. make gives each a meaning, so the same
	// must go back.
	held []byte
}

// Open connects to the jobserver at an address from Find.
func Open(address string) (*Client, error) {
	path := strings.TrimPrefix(address, fifoPrefix)
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err == nil && stat.Mode&unix.S_IFMT != unix.S_IFIFO {
		return nil, fmt.Errorf("not a fifo path: %s", path)
	}
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("opening fifo '%s': %w", path, err)
	}
	return &Client{fd: fd}, nil
}

// TryAcquire takes a token if one is free.
func (c *Client) TryAcquire() bool {
	var token [1]byte
	if n, _ := unix.Read(c.fd, token[:]); n != 1 {
		return false
	}
	c.held = append(c.held, token[0])
	return true
}

// Release gives back a token that TryAcquire took.
func (c *Client) Release() {
	last := len(c.held) - 1
	_, _ = unix.Write(c.fd, c.held[last:])
	c.held = c.held[:last]
}

// Close disconnects. Every token must have been released.
func (c *Client) Close() { _ = unix.Close(c.fd) }
