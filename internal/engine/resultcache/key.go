package resultcache

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/store/cache"
	"github.com/saggar-build/saggar/toolchain"
)

// keyFormat changes whenever what goes into a key does.
const keyFormat = "saggar key 3"

// keyWriter hashes lists of strings so that no two different sequences of lists
// give the same bytes.
type keyWriter struct {
	sum    hash.Hash
	buffer []byte
}

func newKeyWriter() *keyWriter { return &keyWriter{sum: sha256.New()} }

func (k *keyWriter) list(texts ...string) {
	k.buffer = binary.AppendUvarint(k.buffer, uint64(len(texts)))
	for _, text := range texts {
		k.buffer = append(binary.AppendUvarint(k.buffer, uint64(len(text))), text...)
	}
	if len(k.buffer) > 16<<10 {
		_, _ = k.sum.Write(k.buffer)
		k.buffer = k.buffer[:0]
	}
}

func (k *keyWriter) entry(path string, entry *files.Entry) {
	k.list(path)
	k.buffer = append(append(k.buffer, byte(entry.Query), byte(entry.Kind)), entry.Digest[:]...)
}

func (k *keyWriter) digest() digest.Digest {
	_, _ = k.sum.Write(k.buffer)
	return digest.Digest(k.sum.Sum(nil))
}

// actionKey is the first phase: all that is known before the step runs.
func (e *Entry) actionKey() cache.ActionKey {
	k := newKeyWriter()
	texts := func(label string, texts ...string) {
		mapped := []string{label}
		for _, text := range texts {
			mapped = append(mapped, e.node.Mapping.Text(text))
		}
		k.list(mapped...)
	}
	k.list(keyFormat, runtime.GOOS, runtime.GOARCH, string(e.node.Planner.Settings.Hermetic), strconv.FormatBool(e.node.Observe))
	texts("folder", e.node.Dir)
	texts("environment", e.node.Env.Whole()...)
	k.list(driver.Influenced(e.node.Env.Influences)...)
	texts("response file", e.node.Invocation.ResponseContent)
	for i, command := range e.node.Commands {
		texts("command", e.node.WithoutLists(i, e.node.KeyedArgs(i))...)
		texts("line", command.Line)
	}
	for i, c := range e.node.Calls {
		k.list("tool", c.Tool.Driver, strconv.Itoa(c.Tool.Revision), c.Tool.Digest.String())
		texts("facts", e.node.Plans[i].Facts...)
		for _, file := range e.node.Plans[i].Files {
			texts("file", file.Path, string(file.Content))
		}
		for _, program := range e.node.Plans[i].Programs {
			k.list("program", e.node.Mapping.Path(program.Path))
		}
	}
	for _, output := range e.node.Outputs {
		k.list("output", e.node.Mapping.Path(output.Path))
	}
	if e.node.Planner.Settings.Hermetic == config.HermeticStrict {
		// They decide what the step can see.
		texts("order-only inputs", e.node.Invocation.OrderOnly...)
	}
	if e.node.IsScript() {
		// A script may copy a file, and its mode with it.
		for i := range e.node.Declared {
			k.list(strconv.FormatBool(e.node.Declared[i].Stamp.Executable))
		}
	}
	// The order of real paths depends on the roots' names.
	declared := e.keyedInputs()
	paths := make([]string, len(declared))
	entries := make(map[string]*files.Entry, len(declared))
	for i := range declared {
		paths[i] = e.node.Mapping.Path(declared[i].Path)
		entries[paths[i]] = &declared[i].Entry
	}
	slices.Sort(paths)
	for _, path := range paths {
		k.entry(path, entries[path])
	}
	return cache.ActionKey(k.digest())
}

// resultKey is the second phase: where the roots are that a run was bound to, and
// what is at the paths that it touched. The probes are spelled as the cache has
// them, and inputs answer those for files.
func (e *Entry) resultKey(action cache.ActionKey, probes []files.Probe, inputs []files.FileState) cache.ResultKey {
	k := newKeyWriter()
	k.list(string(action[:]))
	roots, paths := splitProbes(probes)
	for _, probe := range roots {
		k.list(probe.Path)
		if pattern, ok := strings.CutPrefix(probe.Path, patternProbe); ok {
			for _, path := range files.Matching(e.node.Mapping.Restore(pattern)) {
				k.list(filepath.Base(path))
			}
		}
		if path, dated := strings.CutPrefix(probe.Path, datedProbe); dated {
			if info, err := os.Stat(e.node.Mapping.Restore(path)); err == nil {
				k.list(strconv.FormatInt(info.ModTime().Unix(), 10))
			}
		}
	}
	for _, root := range e.rootsIn(probes, boundProbe, visibleProbe) {
		k.list(root.Name, root.Path)
	}
	for _, root := range e.rootsIn(probes, temporaryProbe) {
		k.list(root.Name, strconv.FormatBool(root.Temporary))
	}
	for i := range inputs {
		k.entry(paths[i].Path, &inputs[i].Entry)
	}
	k.copies(inputs)
	e.keyEffects(k, probes, inputs)
	return cache.ResultKey(k.digest())
}

// copies adds which headers with the same text a compiler takes for one file under
// #pragma once: gcc those of the same second, and clang those of the same inode.
// An installed package's times are chance, so either result is the stock build's.
func (k *keyWriter) copies(inputs []files.FileState) {
	const largestHeader = 16 << 20
	byContent := map[digest.Digest][]int{}
	for i := range inputs {
		input := &inputs[i]
		if input.Kind != files.File || input.Digest.IsZero() || files.IsPythonPackage(input.Path) {
			continue
		}
		earlier := byContent[input.Digest]
		if byContent[input.Digest] = append(earlier, i); len(earlier) == 0 || inputs[earlier[0]].Path == input.Path {
			continue
		}
		if text, _ := toolchain.ReadFile(input.Path, largestHeader); !bytes.Contains(text, []byte("once")) || bytes.IndexByte(text, 0) >= 0 {
			continue
		}
		for _, j := range earlier {
			a, b := inputs[j].Stamp, input.Stamp
			k.list(fmt.Sprint(j, i, a.Modified/int64(time.Second) == b.Modified/int64(time.Second), a.Inode == b.Inode))
		}
	}
}

// DigestOf covers what is at some paths.
func DigestOf(states []files.FileState) digest.Digest {
	k := newKeyWriter()
	for i := range states {
		k.entry(states[i].Path, &states[i].Entry)
	}
	return k.digest()
}
