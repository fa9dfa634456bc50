package driver

import (
	"runtime"
	"slices"
)

// Influence says that a command depends on less than a keyed variable's whole value.
// The variable is still passed. One that no Influence names counts whole.
type Influence struct {
	// Variable is as in Variables. It may also be one of the locale or the time zone.
	Variable string
	Effect   Effect
	// Search is for SearchEffect.
	Search Search
}

// Effect is the only way in which a variable acts on a command, unless its
// Account.Used says otherwise.
type Effect uint8

// The effects.
const (
	// NoEffect is for a variable that the command does not heed.
	NoEffect Effect = iota
	// DateEffect is for one that only sets a date. Account.Used names it if the
	// command had a use for that.
	DateEffect
	// MessageEffect is for one that only shapes messages. It counts if there are any.
	MessageEffect
	// SearchEffect is for a list of folders, in which an empty entry is the command's
	// own. It counts by the files there that have the name of one which the command
	// read or sought anywhere. A static and a shared library have one name.
	SearchEffect
	// ListEffect is for one whose folders are in Plan.SearchLists.
	ListEffect
)

// Search says where and for what a list of folders is searched.
type Search struct {
	// Subfolders are path.Match patterns for the folders below each one, and below
	// those in turn, that may be searched too. Siblings are for those beside it.
	Subfolders, Siblings []string
	// Containing is a part of every name that is sought.
	Containing string
}

// Influenced names the variables that have one of the effects, or any if none is given.
func Influenced(influences []Influence, effects ...Effect) (variables []string) {
	for i := range influences {
		if len(effects) == 0 || slices.Contains(effects, influences[i].Effect) {
			variables = append(variables, influences[i].Variable)
		}
	}
	return variables
}

// Influences gives some variables one effect.
func Influences(effect Effect, variables ...string) []Influence {
	influences := make([]Influence, len(variables))
	for i, variable := range variables {
		influences[i] = Influence{Variable: variable, Effect: effect}
	}
	return influences
}

// LoaderInfluences are those of a tool that only the dynamic loader reads LD_LIBRARY_PATH
// for. There are none on a system whose loader may search other subfolders.
func LoaderInfluences() []Influence {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		return nil
	}
	return []Influence{{Variable: "LD_LIBRARY_PATH", Effect: SearchEffect, Search: Search{
		Containing: ".so", Subfolders: []string{"glibc-hwcaps", "x86-64-v*", "tls", "haswell", "xeon_phi", "avx512_1", "x86_64", "aarch64", "atomics"},
	}}}
}
