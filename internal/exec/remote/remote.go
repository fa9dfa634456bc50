// Package remote is a client of the Remote Execution API: it shares results
// through a server's cache, and has a server's workers run commands.
//
// Nothing here can fail a build. A method that meets a fault says that it has no
// result, and the first fault of a build is the subject of one warning. All that
// comes from a server is bounded in size, and checked against its digest.
package remote

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"google.golang.org/grpc/status"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/store/cache"
)

// Client serves one build. It is safe for concurrent use.
type Client struct {
	settings config.Remote
	local    *cache.Cache
	notify   func(line string)
	warned   atomic.Bool

	// cache is never nil, and may be the same as exec, which may be.
	cache, exec *server

	uploads     sync.WaitGroup
	uploadSlots chan struct{}
	// uploadsOff and execOff are set once that work has been given up.
	uploadsOff, execOff atomic.Bool

	// slots counts the steps that have a place on the workers, and executing
	// those that are not known to be in the server's queue.
	slots, executing atomic.Int64
	// failures counts the steps in a row that the workers could not do.
	failures atomic.Int64
	// answers counts the operations that the server has ended.
	answers atomic.Int64
	// cancels are the calls that end abandoned operations.
	cancels sync.WaitGroup
}

// New returns nil if no server is named. It connects only when a step needs it.
func New(settings config.Remote, local *cache.Cache, notify func(line string)) *Client {
	if !settings.Enabled() {
		return nil
	}
	c := &Client{settings: settings, local: local, notify: notify, uploadSlots: make(chan struct{}, maxUploads)}
	if settings.Exec.Host != "" {
		c.exec = newServer(settings.Exec, &c.settings)
	}
	if c.cache = c.exec; settings.Cache.Host != "" && settings.Cache != settings.Exec {
		c.cache = newServer(settings.Cache, &c.settings)
	}
	return c
}

// Close ends the connections, after the uploads if finish is set. A nil Client
// has nothing to close.
func (c *Client) Close(finish bool) {
	if c == nil {
		return
	}
	if finish {
		c.uploads.Wait()
	}
	c.warned.Store(true)
	c.cancels.Wait()
	c.cache.close()
	if c.exec != nil {
		c.exec.close()
	}
	c.uploads.Wait()
}

// warn prints the build's one warning. A build that was told to stop needs none.
func (c *Client) warn(ctx context.Context, s *server, err error, consequence string) {
	if ctx.Err() != nil || c.warned.Swap(true) {
		return
	}
	if s.life.Err() != nil {
		err, consequence = context.Cause(s.life), "the build goes on without it"
	}
	c.notify(fmt.Sprintf("warning: %s: %s; %s", s.address, c.describe(err), consequence))
}

// describe makes one harmless line of an error, which may hold a server's words.
func (c *Client) describe(err error) string {
	const longest = 300
	text := err.Error()
	var refusal interface {
		error
		GRPCStatus() *status.Status
	}
	if errors.As(err, &refusal) {
		text = strings.Replace(text, refusal.Error(), fmt.Sprintf("%s (%s)", refusal.GRPCStatus().Message(), refusal.GRPCStatus().Code()), 1)
	}
	for _, header := range c.settings.Headers {
		// A server may quote a token without its scheme, such as "Bearer".
		if words := strings.Fields(header.Value); len(words) > 0 {
			text = strings.ReplaceAll(text, words[len(words)-1], "{masked}")
		}
	}
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return text
}
