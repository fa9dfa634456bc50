package ninja

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/flat"
	"github.com/saggar-build/saggar/internal/base/rapidhash"
	"github.com/saggar-build/saggar/internal/build/graph"
)

const (
	storeName = ".saggar_graph"
	// storeVersion must rise with any change to what is stored, or to what a
	// manifest means.
	storeVersion = 2
	storeFormat  = 0x5347<<48 | storeVersion<<32 | uint64(unsafe.Sizeof(files.Stamp{}))<<24 | graph.Layout
	// A manifest below minStoredSize parses in about a millisecond.
	minStoredSize = 128 << 10
)

// The parts of the file. A build with nothing to do never reads the last.
const (
	partSources = iota
	partGraph
	partTables
	numParts
)

// A store is the file that keeps a parsed manifest. Whatever is wrong with it,
// the manifest is parsed instead.
type store struct {
	path     string
	manifest string
	options  Options
}

func storeFor(manifest string, options Options) store {
	// One folder may have several manifests, as under CMake's Ninja Multi-Config.
	name := storeName
	if base := filepath.Base(manifest); base != DefaultManifest {
		name = fmt.Sprintf("%s_%08x", storeName, uint32(rapidhash.String(base)))
	}
	return store{filepath.Join(guessStateDir(manifest), name), manifest, options}
}

// guessStateDir looks for a plain builddir near the top of a manifest, so that a
// build run from the source folder leaves nothing there. The real one is known
// only after the parsing that the store is to spare.
func guessStateDir(manifest string) string {
	if files.Stat(manifest).Kind != files.File {
		return ""
	}
	file, err := os.Open(manifest)
	if err != nil {
		return ""
	}
	defer file.Close()
	head := make([]byte, 16<<10)
	size, _ := io.ReadFull(file, head)
	for line := range strings.Lines(string(head[:size])) {
		name, value, _ := strings.Cut(line, "=")
		if strings.TrimRight(name, " ") == "builddir" && strings.HasSuffix(value, "\n") && !strings.Contains(value, "$") {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func (s store) save(p *parser) {
	// All stored text was either read or expanded.
	if p.sources.size < minStoredSize || p.sources.unsettled || p.sources.size+p.expanded > flat.MaxText {
		return
	}
	if dir := filepath.Dir(s.path); dir == filepath.Clean(p.graph.StateDir) {
		_ = os.MkdirAll(dir, 0o777)
	}
	putSources := func(w *flat.Writer) {
		flat.Put(w, []bool{s.options.PhonyCycleIsError})
		flat.PutStrings(w, p.sources.paths)
		flat.Put(w, p.sources.stamps)
		flat.PutStrings(w, p.warnings)
	}
	_ = flat.Write(s.path, storeFormat, putSources, p.graph.Put, p.tables.put)
}

func (s store) load() (*graph.Graph, bool) {
	file, err := flat.Open(s.path, storeFormat, numParts)
	if err != nil {
		return nil, false
	}
	r, err := file.Part(partSources)
	if err != nil || flat.Get[bool](r)[0] != s.options.PhonyCycleIsError {
		return nil, false
	}
	paths, stamps, warnings := flat.GetStrings(r), flat.Get[files.Stamp](r), flat.GetStrings(r)
	for i, path := range paths {
		if i == 0 {
			path = s.manifest // which may be another name for the same file
		}
		if files.Stat(path) != stamps[i] {
			return nil, false
		}
	}
	if r, err = file.Part(partGraph); err != nil {
		return nil, false
	}
	g := graph.Get(r)
	g.Recipes = &recipes{files: g.Declared, tables: sync.OnceValues(func() (*tables, error) {
		if r, err := file.Part(partTables); err == nil {
			return getTables(r), nil
		}
		return s.replaceTables(stamps)
	})}
	for _, warning := range warnings {
		s.options.warn(warning)
	}
	return g, true
}

// replaceTables parses the manifest after all, when damage is found late.
func (s store) replaceTables(stamps []files.Stamp) (*tables, error) {
	p, err := parse(s.manifest, Options{PhonyCycleIsError: s.options.PhonyCycleIsError}, readFile)
	if err != nil {
		return nil, err
	}
	if !slices.Equal(p.sources.stamps, stamps) {
		return nil, fmt.Errorf("%s is damaged, and '%s' has changed since the build began; build again", s.path, s.manifest)
	}
	if s.options.Store {
		s.save(p)
	}
	return p.tables, nil
}
