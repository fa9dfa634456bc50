// Package ninja is the front end for ninja's manifests and dyndep files.
package ninja

import "github.com/saggar-build/saggar/internal/build/graph"

// DefaultManifest is the file that is read when none is named.
const DefaultManifest = "build.ninja"

// Options adjust Load.
type Options struct {
	// PhonyCycleIsError keeps a phony step's own output among its inputs, so that
	// a build finds the cycle. Otherwise it is dropped with a warning.
	PhonyCycleIsError bool
	// Store allows Load to write the stored graph. It reads one in any case.
	Store bool
	// Warn is given each warning, without a prefix. It may be nil.
	Warn func(message string)
}

func (o *Options) warn(message string) {
	if o.Warn != nil {
		o.Warn(message)
	}
}

// Load returns the graph of a manifest. Its paths, and those of the files that
// it includes, are relative to the process's folder. The graph's Recipes also
// implement graph.Rules.
func Load(path string, options Options) (*graph.Graph, error) {
	store := storeFor(path, options)
	if g, ok := store.load(); ok {
		return g, nil
	}
	p, err := parse(path, options, readFile)
	if err != nil {
		return nil, err
	}
	if options.Store {
		store.save(p)
	}
	return p.graph, nil
}
