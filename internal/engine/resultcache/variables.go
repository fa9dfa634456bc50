package resultcache

import (
	"strings"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/toolchain"
)

// variableProbe is followed by a variable that the first key leaves out, and asks for its value.
const variableProbe = rootProbe + "variable "

func variableProbes(names []string) (probes []files.Probe) {
	for _, name := range names {
		probes = append(probes, files.Probe{Path: variableProbe + name})
	}
	return probes
}

// variablesIn undoes variableProbes.
func variablesIn(stored []files.Probe) (names []string) {
	questions, _ := splitProbes(stored)
	for _, probe := range questions {
		if name, ok := strings.CutPrefix(probe.Path, variableProbe); ok {
			names = append(names, name)
		}
	}
	return names
}

// keyEffects adds to a second key what the variables that the first leaves out do to a run.
func (e *Entry) keyEffects(k *keyWriter, probes []files.Probe, inputs []files.FileState) {
	values := toolchain.Select(e.node.Env.Keyed, variablesIn(probes))
	for _, texts := range append(e.node.Candidates(files.Paths(inputs)), values) {
		for i := range texts {
			texts[i] = e.node.Mapping.Text(texts[i])
		}
		k.list(texts...)
	}
}

// KeyWithEffects is the first key, with what that leaves out and a run may have heeded: its
// lists of folders, and the variables that it used. Two runs with the same one differ only
// in their inputs.
func (e *Entry) KeyWithEffects(inputs []files.FileState, used []string) digest.Digest {
	k := newKeyWriter()
	k.list(string(e.Key[:]), e.spellLists())
	e.keyEffects(k, variableProbes(used), inputs)
	return k.digest()
}
