package known

import (
	"os"
	"slices"

	"github.com/saggar-build/saggar/internal/digest"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/secret"
)

// secrecy is what keeps secrets out of the cache, and off servers.
//
// A compiler may write a secret into an object in any form, so no search can clear
// the result of a step that was given one. That step is private, and so is each
// step that reads what a private one wrote. No server hears of them.
type secrecy struct {
	// known are the secrets of the build, and of the step.
	known   *secret.Set
	private bool
}

// findSecrets decides, from what is known before the step runs, whether it is private.
func (w *work) findSecrets(rec *record.Step) {
	known := w.engine.Secrets(rec)
	given := slices.Concat(w.env.keyed, []string{rec.Command, w.job.Recipe.ResponseContent})
	if known != nil {
		given = append(given, secret.ResponseFiles(w.dir, rec.Command)...)
	}
	for i, command := range w.commands {
		given = append(given, command.Args...)
		if i < len(w.plans) {
			for _, file := range w.plans[i].Files {
				given = append(given, string(file.Content))
			}
		}
	}
	w.secrecy = secrecy{known: known, private: known.InArgs(given)}
	if w.secrecy.private && w.engine.Remote != nil {
		w.engine.Notify("a step whose command or environment holds a secret is not shared with the server, nor is what is built from its outputs")
	}
	w.secrecy.private = w.secrecy.private || w.readsPrivate(w.declared)
}

// secretInResult says why a run's result must not be stored, or returns "". A masked
// result would not be what the step gives.
func (w *work) secretInResult(result *Result, printed []byte) string {
	s := &w.secrecy
	s.private = s.private || w.readsPrivate(result.Inputs)
	sought := s.known
	if !s.private {
		sought = sought.Distinctive()
	}
	for _, product := range result.Products {
		if fileHolds(product.Path, sought) {
			s.private = true
			return "its output " + product.Path + " holds a secret"
		}
	}
	if s.known.WithOutput(string(printed)).In(string(printed)) {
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

// markPrivate notes the content that a private step wrote, for this build and later ones.
func (w *work) markPrivate(products []files.Sighting) {
	if !w.secrecy.private {
		return
	}
	for _, product := range products {
		if product.Stamp.Size > 0 && w.engine.Cache.PutMemo(privateKey(product.Digest), []byte{1}) != nil {
			w.engine.unmarked.Store(product.Digest, true)
		}
	}
}

func privateKey(content digest.Digest) digest.Digest {
	return digest.Of(append([]byte("private content 1\x00"), content[:]...))
}

func (e *Engine) isPrivate(content digest.Digest) bool {
	if _, unmarked := e.unmarked.Load(content); unmarked {
		return true
	}
	_, marked := e.Cache.Memo(privateKey(content))
	return marked
}

func (w *work) readsPrivate(inputs []files.Sighting) bool {
	return slices.ContainsFunc(inputs, func(input files.Sighting) bool { return isProjects(input) && w.engine.isPrivate(input.Digest) })
}

// mayBeSent reports whether files can go to a worker.
func (w *work) mayBeSent(inputs []files.Sighting) bool {
	sought := w.secrecy.known.Distinctive()
	return !w.readsPrivate(inputs) && !slices.ContainsFunc(inputs, func(input files.Sighting) bool { return isProjects(input) && fileHolds(input.Path, sought) })
}

// isProjects picks the files that a step read, and that are not installed.
func isProjects(input files.Sighting) bool {
	return input.Kind == files.File && !input.Digest.IsZero() && !files.IsPythonPackage(input.Path) && !files.IsSystem(input.Path)
}
