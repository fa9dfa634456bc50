package resultcache

import (
	"os"
	"slices"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/secret"
	"github.com/saggar-build/saggar/internal/engine/footprint"
)

// findSecrets decides, from what is known before the step runs, whether it is private.
//
// A compiler may write a secret into an object in any form, so no search can clear
// the result of a step that was given one. That step is private, and so is each
// step that reads what a private one wrote. No server hears of them.
func (e *Entry) findSecrets() {
	inv := e.node.Invocation
	given := slices.Concat(e.node.Env.Keyed, []string{inv.Command, inv.ResponseContent})
	if e.secrets != nil {
		given = append(given, secret.ResponseFiles(e.node.Dir, inv.Command)...)
	}
	for i, command := range e.node.Commands {
		given = append(given, command.Args...)
		if i < len(e.node.Plans) {
			for _, file := range e.node.Plans[i].Files {
				given = append(given, string(file.Content))
			}
		}
	}
	e.private = e.secrets.InArgs(given)
	if e.private && e.cache.Shared != nil {
		e.node.Planner.Notify("a step whose command or environment holds a secret is not shared with the server, nor is what is built from its outputs")
	}
	e.private = e.private || e.readsPrivate(e.node.Declared)
}

// secretInResult says why a run's result must not be stored, or returns "". A masked
// result would not be what the step gives.
func (e *Entry) secretInResult(seen *footprint.Footprint, printed []byte) string {
	e.private = e.private || e.readsPrivate(seen.Inputs)
	sought := e.secrets
	if !e.private {
		sought = sought.Distinctive()
	}
	for _, product := range seen.Products {
		if fileHolds(product.Path, sought) {
			e.private = true
			return "its output " + product.Path + " holds a secret"
		}
	}
	if e.secrets.WithOutput(string(printed)).In(string(printed)) {
		return "it printed a secret"
	}
	return ""
}

func fileHolds(path string, secrets *secret.Set) bool {
	if secrets.Len() == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	found, _ := secrets.InStream(file, nil)
	return found
}

// MarkPrivate notes the content that a private step wrote, for this build and later ones.
func (e *Entry) MarkPrivate(products []files.FileState) {
	for _, product := range products {
		if product.Stamp.Size > 0 {
			e.markPrivate(product.Digest)
		}
	}
}

// markPrivate takes digests of content, or keys.
func (e *Entry) markPrivate(digests ...digest.Digest) {
	for _, sum := range digests {
		if e.private && e.cache.Store.PutMemo(privateKey(sum), []byte{1}) != nil {
			e.cache.unmarked.Store(sum, true)
		}
	}
}

func privateKey(content digest.Digest) digest.Digest {
	return digest.Of(append([]byte("private content 1\x00"), content[:]...))
}

// IsPrivate reports whether a digest is that of a private step's key or output.
func (c *Cache) IsPrivate(content digest.Digest) bool {
	if _, unmarked := c.unmarked.Load(content); unmarked {
		return true
	}
	_, marked := c.Store.Memo(privateKey(content))
	return marked
}

func (e *Entry) readsPrivate(inputs []files.FileState) bool {
	return slices.ContainsFunc(inputs, func(input files.FileState) bool { return isProjects(input) && e.cache.IsPrivate(input.Digest) })
}

// MayBeSent reports whether files can go to a worker.
func (e *Entry) MayBeSent(inputs []files.FileState) bool {
	sought := e.secrets.Distinctive()
	return !e.readsPrivate(inputs) && !slices.ContainsFunc(inputs, func(input files.FileState) bool { return isProjects(input) && fileHolds(input.Path, sought) })
}

// isProjects picks the files that a step read, and that are not installed.
func isProjects(input files.FileState) bool {
	return input.Kind == files.File && !input.Digest.IsZero() && !files.IsPythonPackage(input.Path) && !files.IsSystem(input.Path)
}

// Private reports whether the step was given a secret, or read what such a step wrote.
func (e *Entry) Private() bool { return e.private }

// MayLeave reports whether the step's command and whole environment can go to a worker.
func (e *Entry) MayLeave() bool { return !e.private && !e.secrets.InArgs(e.node.Env.All) }
