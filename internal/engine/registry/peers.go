package registry

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/engine/solve"
)

// peerPatience is how long another process may take to identify a tool.
const peerPatience = 30 * time.Second

// ShareWithPeers is for a process that runs one command of a build, beside many
// like it. They then identify a tool once between them, as a build does.
func (r *Registry) ShareWithPeers(claims solve.Claims) { r.peers = claims }

// awaitPeer returns once no other process is at work on a key. done ends this one's work.
func (r *Registry) awaitPeer(ctx context.Context, key digest.Digest) (done func()) {
	if release := r.peers.Try(key); release != nil {
		return release
	}
	ctx, cancel := context.WithTimeout(ctx, peerPatience)
	defer cancel()
	_, _ = solve.Unlimited{}.Wait(ctx, func() bool {
		release := r.peers.Try(key)
		if release != nil {
			// If that one stored nothing, the rest do not take turns.
			release()
		}
		return release != nil
	})
	return func() {}
}

// wrapperKey covers the whole environment, any of which a wrapper may read.
func wrapperKey(key digest.Digest, env []string) digest.Digest {
	return digest.Of([]byte("wrapper identity 1\x00" + key.String() + strings.Join(slices.Sorted(slices.Values(env)), "\x00")))
}
