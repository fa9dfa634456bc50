package resultcache

// A compile that ignores comments has a third key: its second, with the words taken out
// of the comments in the project's files. That leads to a memo of the latest such run.
// Its result serves if the driver vouches for every file that differs.

import (
	"bytes"
	"context"
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/codec"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/store/cache"
	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/include"
)

const (
	// commentsFormat changes with include.WithoutWords, and with the memos here.
	commentsFormat = "saggar comments 1\x00"
	// largestText is the size up to which comments are sought, and rememberedText that
	// from which fetching the answer is quicker.
	largestText, rememberedText = 16 << 20, 16 << 10
)

// code stands for a file's text without the words of its comments.
type code struct {
	// alone leaves out how many lines follow the last token, and counted has that too: the
	// end of a source is the end of the program, which may have a location.
	alone, counted digest.Digest
}

func (e *Entry) ignoresComments() bool {
	n := e.node
	return len(n.Plans) == 1 && n.Plans[0].IgnoresComments && n.Plans[0].Source != "" && n.Uncacheable == ""
}

// codeOf returns the file's own digest if it is no text, or has changed.
func (e *Entry) codeOf(input *files.FileState) code {
	if known, ok := e.cache.codes.Load(input.Digest); ok {
		return known.(code)
	}
	found, key := code{input.Digest, input.Digest}, digest.Of(append([]byte(commentsFormat), input.Digest[:]...))
	remembered := input.Stamp.Size >= rememberedText
	if remembered {
		if memo, _ := e.cache.Store.Memo(key); len(memo) == 2*len(key) {
			found = code{digest.Digest(memo), digest.Digest(memo[len(key):])}
			e.cache.codes.Store(input.Digest, found)
			return found
		}
	}
	text, err := toolchain.ReadFile(input.Path, largestText)
	if err != nil || digest.Of(text) != input.Digest {
		return found
	}
	found.alone = digest.Of(include.WithoutWords(text))
	found.counted = digest.Of(binary.AppendUvarint(slices.Clone(found.alone[:]), uint64(bytes.Count(text, []byte("\n")))))
	if e.cache.codes.Store(input.Digest, found); remembered {
		// Without the memo the next build only reads the file again.
		_ = e.cache.Store.PutMemo(key, slices.Concat(found.alone[:], found.counted[:]))
	}
	return found
}

// realPaths resolves paths that the command names.
func (e *Entry) realPaths(paths ...string) []string {
	set, resolved := files.NewSetIn(e.node.Dir), make([]string, len(paths))
	for i, path := range paths {
		resolved[i] = toolchain.Abs(e.node.Dir, path)
		// Most are declared under the same name, which spares a hit the look-ups.
		if !slices.ContainsFunc(e.node.Declared, func(s files.FileState) bool { return s.Path == resolved[i] && s.Kind != files.Symlink }) {
			resolved[i] = set.Add(resolved[i], files.Presence)
		}
	}
	return resolved
}

// keyedInputs are the declared ones as the first key has them. The second has their
// content in any case, so here the source's comments can be left out, and so can the
// headers that only the manifest names.
func (e *Entry) keyedInputs() []files.FileState {
	if !e.ignoresComments() {
		return e.node.Declared
	}
	planned := &e.node.Plans[0]
	inputs, named := slices.Clone(e.node.Declared), e.realPaths(append([]string{planned.Source}, planned.Inputs...)...)
	for i := range inputs {
		switch input := &inputs[i]; {
		case input.Kind != files.File || e.node.Output(input.Path) != nil:
		case input.Path == named[0]:
			input.Digest = e.codeOf(input).counted
		case !slices.Contains(named, input.Path):
			input.Digest = digest.Digest{}
		}
	}
	return inputs
}

// isEdited picks the files whose comments are worth reading: not those that are installed.
func (e *Entry) isEdited(input *files.FileState, sourceFolder string) bool {
	n, path := e.node, input.Path
	if input.Kind != files.File || input.Digest.IsZero() || input.Stamp.Size > largestText || strings.Contains(filepath.Base(path)+".", ".so.") {
		return false
	}
	if own := func(folder string) bool { return folder != filepath.Dir(folder) && files.Within(path, folder) }; own(sourceFolder) || own(n.Dir) {
		return !files.IsPythonPackage(strings.TrimPrefix(path, sourceFolder))
	}
	prefix, installed := toolchain.InstallPrefix(filepath.Dir(n.Calls[0].Found.Real))
	return isProjects(*input) && !files.IsPythonHeader(path) && (!installed || !files.Within(path, prefix) || files.Within(sourceFolder, prefix))
}

// codeKey returns the third key, and which inputs it has without their comments.
func (e *Entry) codeKey(probes []files.Probe, inputs []files.FileState) (key digest.Digest, texts []int) {
	// Under #pragma once it matters which files have the same text.
	first, copied := map[digest.Digest]string{}, map[digest.Digest]bool{}
	for i := range inputs {
		if input := &inputs[i]; input.Kind == files.File {
			if path, ok := first[input.Digest]; !ok {
				first[input.Digest] = input.Path
			} else if path != input.Path {
				copied[input.Digest] = true
			}
		}
	}
	stripped, sourceFolder := slices.Clone(inputs), filepath.Dir(e.realPaths(e.node.Plans[0].Source)[0])
	for i := range inputs {
		if input := &inputs[i]; e.isEdited(input, sourceFolder) && !copied[input.Digest] {
			// The index keeps two files with the same code from passing for copies.
			alone := e.codeOf(input).alone
			stripped[i].Digest, texts = digest.Of(binary.AppendUvarint(alone[:], uint64(i))), append(texts, i)
		}
	}
	second := e.resultKey(e.Key, probes, stripped)
	return digest.Of(append([]byte(commentsFormat+"run "), second[:]...)), texts
}

// wording is the memo under a third key.
type wording struct {
	result cache.ResultKey
	// texts are the files that the key has without their comments.
	texts []wordedFile
	// listed is set once the driver has said which are free.
	listed bool
}

type wordedFile struct {
	content digest.Digest
	// free is set if its comments are known to have no effect.
	free bool
}

func (e *Entry) saveWording(key digest.Digest, w *wording) {
	var out codec.Encoder
	out.Digest(digest.Digest(w.result))
	out.Bool(w.listed)
	out.Count(len(w.texts))
	for _, text := range w.texts {
		out.Digest(text.content)
		out.Bool(text.free)
	}
	// Without the memo a comment's edit only compiles again.
	_ = e.cache.Store.PutMemo(key, out.Data)
}

func (e *Entry) loadWording(key digest.Digest) (*wording, bool) {
	memo, ok := e.cache.Store.Memo(key)
	in := codec.NewDecoder(memo)
	w := &wording{result: cache.ResultKey(in.Digest()), listed: in.Bool()}
	w.texts = codec.List(in, func() wordedFile { return wordedFile{in.Digest(), in.Bool()} })
	return w, ok && in.OK()
}

// release marks as free the texts that some paths lead to.
func (e *Entry) release(w *wording, paths []string, inputs []files.FileState, texts []int) {
	set, free := files.NewSetIn(e.node.Dir), map[string]bool{}
	for _, path := range paths {
		free[set.Add(toolchain.Abs(e.node.Dir, path), files.Presence)] = true
	}
	for at, i := range texts {
		w.texts[at].free = w.texts[at].free || free[inputs[i].Path]
	}
}

// storeWording notes a result that has just been stored under its third key.
func (e *Entry) storeWording(seen *footprint.Footprint, probes []files.Probe, inputs []files.FileState, second cache.ResultKey) {
	if !e.ignoresComments() {
		return
	}
	key, texts := e.codeKey(probes, inputs)
	w := &wording{result: second, listed: len(seen.SourceFiles) > 0}
	for _, i := range texts {
		w.texts = append(w.texts, wordedFile{content: inputs[i].Digest})
	}
	named := e.realPaths(e.node.Plans[0].Inputs...)
	unread := slices.DeleteFunc(slices.Clone(seen.Unread), func(path string) bool { return slices.Contains(named, path) })
	e.release(w, append(unread, seen.SourceFiles...), inputs, texts)
	e.saveWording(key, w)
}

// reworded returns the result of a run whose inputs differ from these only in comments
// that have no effect, and stores it as theirs.
func (e *Entry) reworded(ctx context.Context, probes []files.Probe, inputs []files.FileState, second cache.ResultKey) (*cache.Result, bool) {
	if !e.ignoresComments() {
		return nil, false
	}
	key, texts := e.codeKey(probes, inputs)
	w, ok := e.loadWording(key)
	if !ok || len(w.texts) != len(texts) {
		return nil, false
	}
	stored, ok := e.cache.Store.Result(w.result)
	serves := func() bool {
		for at, i := range texts {
			if !w.texts[at].free && w.texts[at].content != inputs[i].Digest {
				return false
			}
		}
		return true
	}
	if ok && !serves() && !w.listed {
		var sources []string
		if sources, w.listed = e.sourceFiles(ctx, inputs, stored); w.listed {
			e.release(w, sources, inputs, texts)
			e.saveWording(key, w)
		}
	}
	if !ok || !serves() {
		return nil, false
	}
	e.private = e.private || e.cache.IsPrivate(digest.Digest(w.result))
	e.markPrivate(digest.Digest(second))
	// If this fails, the next look-up comes this way again.
	_ = e.cache.Store.Put(e.Key, probes, second, stored)
	return stored, true
}

// sourceFiles asks the driver about the files as they are now. They have the tokens of the
// stored run's, so the answer holds for that too.
func (e *Entry) sourceFiles(ctx context.Context, inputs []files.FileState, stored *cache.Result) ([]string, bool) {
	lister, ok := e.node.Calls[0].Driver().(driver.SourceLister)
	if !ok {
		return nil, false
	}
	question := e.node.Request(0)
	printed, ok := e.decodePrinted(stored.Printed)
	if !ok {
		return nil, false
	}
	defer printed.Close()
	request := driver.SourceFilesRequest{Tool: question.Tool, Command: question.Command}
	if request.Output, ok = printed.Bytes(); !ok {
		return nil, false
	}
	probes := make([]files.Probe, len(inputs))
	for i := range inputs {
		if probes[i] = inputs[i].Probe; inputs[i].Kind == files.File && inputs[i].Query == files.Content {
			request.Reads = append(request.Reads, inputs[i].Path)
		}
	}
	sources, err := lister.SourceFiles(ctx, request)
	return sources, err == nil && slices.EqualFunc(inputs, e.answer(probes), func(before, now files.FileState) bool {
		return before.Entry == now.Entry && (before.Kind != files.File || before.Stamp == now.Stamp)
	})
}
