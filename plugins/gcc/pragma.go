package gcc

import (
	"cmp"
	"slices"
	"strings"
)

// pragmaEffects is what a header's pragmas do. gcc keeps most of that outside the
// heap, so a precompiled header loses it.
type pragmaEffects struct {
	// Muted are the warnings that some part of it turns off, and Lasting those
	// that stay off after it.
	Muted, Lasting []string
	// lost is the first pragma that turns a warning on, outlasts the header in any
	// other way, or is not understood.
	lost string
}

// pragmaWords returns at least three words, without a leading GCC.
func pragmaWords(pragma string) []string {
	words := strings.FieldsFunc(pragma, func(r rune) bool { return strings.ContainsRune(" \t(),\"", r) })
	if len(words) > 0 && words[0] == "GCC" {
		words = words[1:]
	}
	return append(words, "", "", "")
}

// isLocalPragma knows those that concern only the next statement or function,
// and those for other compilers, which gcc ignores.
func isLocalPragma(words []string) bool {
	if words[0] == "omp" {
		return slices.Contains([]string{
			"parallel", "for", "simd", "sections", "section", "single", "master", "critical", "atomic", "barrier", "flush", "ordered",
			"task", "taskgroup", "taskloop", "taskwait",
		}, words[1]) || words[1] == "declare" && words[2] == "simd"
	}
	return slices.Contains([]string{"unroll", "nounroll", "ivdep", "novector", "clang", "warning", "region", "endregion", "mark"}, words[0])
}

// affectsEarlierCode reports whether a pragma after the header may act on what is in it.
// gcc names the header's symbols before it dumps them, so `#pragma redefine_extname`,
// for one, comes too late.
func affectsEarlierCode(pragma string) bool {
	words := pragmaWords(pragma)
	return !isLocalPragma(words) && !slices.Contains([]string{
		"diagnostic", "message", "visibility", "pack", "push_options", "pop_options", "reset_options", "target", "optimize",
	}, words[0])
}

func readPragmas(units []unit) pragmaEffects {
	var effects pragmaEffects
	// open holds the pushes of each kind that have yet to be popped.
	open := map[string][]string{}
	for _, u := range units {
		for _, pragma := range u.pragmas {
			if !effects.apply(pragma, open) {
				effects.lost = cmp.Or(effects.lost, pragma)
			}
		}
	}
	for _, kind := range []string{"diagnostic", "visibility", "pack", "options"} {
		if len(open[kind]) > 0 {
			effects.lost = cmp.Or(effects.lost, open[kind][0])
		}
	}
	effects.Muted, effects.Lasting = unique(effects.Muted), unique(effects.Lasting)
	return effects
}

// apply reports whether the pragma ends within the header, once every push is
// popped, or only turns a warning off.
func (p *pragmaEffects) apply(pragma string, open map[string][]string) bool {
	words := pragmaWords(pragma)
	kind, verb := words[0], words[1]
	switch kind {
	case "push_options", "pop_options":
		kind, verb = "options", strings.TrimSuffix(kind, "_options")
	case "target":
		kind, verb = "options", ""
	case "diagnostic", "visibility", "pack":
	default:
		return isLocalPragma(words)
	}
	depth := len(open[kind])
	switch {
	case verb == "push":
		open[kind] = append(open[kind], pragma)
		return true
	case verb == "pop":
		open[kind] = open[kind][:max(depth-1, 0)]
		// One with a name may pop several.
		return depth > 0 && words[2] == ""
	case kind == "diagnostic" && verb == "ignored":
		if p.Muted = append(p.Muted, words[2]); depth == 0 {
			p.Lasting = append(p.Lasting, words[2])
		}
		return true
	}
	return kind != "diagnostic" && depth > 0
}
