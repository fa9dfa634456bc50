package remote

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/store/cache"
)

// maxUploads is how many results are being uploaded at once.
const maxUploads = 16

// Lookup is what the remote cache needs to know of a step.
type Lookup struct {
	Action cache.ActionKey
	// Name is the step's, for the warning, and Outputs is how many it plans.
	Name    string
	Outputs int
	// Key answers a set of paths, and returns the second key. It may refuse the set.
	Key func(probes []files.Probe) (cache.ResultKey, bool)
	// Fits says why a result cannot be the step's, or returns nil.
	Fits func(result *cache.Result) error
}

// Reachable reports whether the cache is still worth asking.
func (c *Client) Reachable() bool { return c != nil && c.cache.life.Err() == nil }

// Fetch copies a step's result into the local cache, and reports whether there was one.
func (c *Client) Fetch(ctx context.Context, step Lookup) bool {
	found, err := c.fetch(ctx, step)
	if err != nil {
		if !errors.Is(err, errUnusable) && ctx.Err() == nil {
			c.cache.giveUp(err)
		}
		c.warn(ctx, c.cache, err, step.Name+" is built anew")
	}
	return found
}

func (c *Client) fetch(ctx context.Context, step Lookup) (bool, error) {
	s := c.cache
	if err := s.ready(ctx); err != nil {
		return false, err
	}
	if s.abilities.GetCacheCapabilities() == nil {
		return false, errors.New("it has no cache; name one in remote_cache")
	}
	sets, err := s.get(ctx, newEntryRef(indexEntry, digest.Digest(step.Action), maxProbeSets))
	if err != nil {
		return false, err
	}
	for _, set := range sets {
		var found bool
		// One damaged set says nothing of the next.
		if found, err = c.fetchBy(ctx, step, set); found || err != nil && !errors.Is(err, errUnusable) {
			return found, err
		} else if err != nil {
			defer c.warn(ctx, s, err, step.Name+" is built anew")
		}
	}
	return false, nil
}

func (c *Client) fetchBy(ctx context.Context, step Lookup, set wanted) (bool, error) {
	s := c.cache
	data, err := s.description(ctx, set)
	if err != nil {
		return false, err
	}
	probes, err := decompressProbes(data)
	if err != nil {
		return false, err
	}
	key, ok := step.Key(probes)
	if !ok {
		return false, nil
	}
	blobs, err := s.get(ctx, newEntryRef(resultEntry, digest.Digest(key), step.Outputs+1))
	if len(blobs) == 0 {
		return false, err
	}
	if data, err = s.description(ctx, blobs[0]); err != nil {
		return false, err
	}
	result, err := decodeManifest(key, data)
	if err != nil {
		return false, err
	}
	if err := step.Fits(result); err != nil {
		return false, unusablef("%v", err)
	}
	outputs := blobs[1:]
	if !slices.EqualFunc(outputs, result.Outputs, func(w wanted, o cache.Output) bool { return w.Blob == o.Blob }) {
		return false, errMalformed
	}
	outputs = slices.DeleteFunc(outputs, func(w wanted) bool {
		here, ok := c.local.Find(w.Digest)
		return ok && here == w.Blob
	})
	for i, w := range outputs {
		outputs[i].sink = func(content io.Reader) error { return c.local.Receive(w.Blob, content) }
	}
	if err := s.fetch(ctx, outputs...); err != nil {
		return false, err
	}
	if err := c.local.Put(step.Action, probes, key, result); err != nil {
		return false, unusablef("its result cannot be stored here: %v", err)
	}
	return true, nil
}

// Entry is a result of the local cache.
type Entry struct {
	Action cache.ActionKey
	Probes []files.Probe
	Key    cache.ResultKey
	Result *cache.Result
	// Outputs is as in Lookup.
	Outputs int
	// Old is set for a result of an earlier build, which the server may well have.
	Old bool
}

// Uploads reports whether results are to be published.
func (c *Client) Uploads() bool { return c.Reachable() && c.settings.Upload && !c.uploadsOff.Load() }

// Publish uploads an entry in the background.
func (c *Client) Publish(entry Entry) {
	c.uploads.Go(func() {
		// Thousands of entries may wait, and so they wait in their smaller form.
		set := ContentOf(compressProbes(entry.Probes))
		entry.Probes = nil
		c.uploadSlots <- struct{}{}
		defer func() { <-c.uploadSlots }()
		if !c.Uploads() {
			return
		}
		ctx := context.Background()
		switch err := c.publish(ctx, entry, set); {
		case errors.Is(err, errUnusable):
			c.warn(ctx, c.cache, err, "a result is not uploaded")
		case err != nil:
			c.uploadsOff.Store(true)
			c.warn(ctx, c.cache, err, "results are not uploaded")
		}
	})
}

func (c *Client) publish(ctx context.Context, entry Entry, set Content) error {
	s := c.cache
	if err := s.ready(ctx); err != nil {
		return err
	}
	if !s.abilities.GetCacheCapabilities().GetActionCacheUpdateCapabilities().GetUpdateEnabled() {
		return errors.New("it does not let this client write to its cache")
	}
	index := newEntryRef(indexEntry, digest.Digest(entry.Action), maxProbeSets)
	result := newEntryRef(resultEntry, digest.Digest(entry.Key), entry.Outputs+1)
	// A damaged entry is simply replaced.
	older, err := s.get(ctx, index)
	if err != nil && !errors.Is(err, errUnusable) {
		return err
	}
	sets, listed := []cache.Blob{set.Blob}, false
	for _, old := range older {
		if listed = listed || old.Blob == set.Blob; old.Blob != set.Blob && len(sets) < maxProbeSets {
			sets = append(sets, old.Blob)
		}
	}
	if entry.Old && listed {
		if there, _ := s.get(ctx, result); there != nil {
			return nil
		}
	}

	contents := []Content{ContentOf(encodeManifest(entry.Key, entry.Result))}
	for _, output := range entry.Result.Outputs {
		contents = append(contents, Content{Blob: output.Blob, Open: func() (io.ReadCloser, error) { return c.local.Read(output.Blob) }})
	}
	blobs := make([]cache.Blob, len(contents))
	for i, content := range contents {
		blobs[i] = content.Blob
	}
	if err := s.store(ctx, slices.Concat(contents, result.contents, index.contents, []Content{set})); err != nil {
		return err
	}
	// The index goes last, so that it never leads to nothing.
	if err := s.put(ctx, result, blobs); err != nil {
		return err
	}
	return s.put(ctx, index, sets)
}
