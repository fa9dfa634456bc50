package gcc

import (
	"slices"
	"strings"
)

// pragmaEffects is what a header's pragmas do that a precompiled one may lose.
type pragmaEffects struct {
	// Muted are the warnings that some part of it turns off, and Lasting those
	// that stay off after it.
	Muted, Lasting []string
	// raises is set if it turns a warning on.
	raises bool
	// lingers is set if anything else outlasts it, or is not understood.
	lingers bool
}

func readPragmas(units []unit) pragmaEffects {
	var effects pragmaEffects
	// open counts the pushes of each kind that have yet to be popped.
	open := map[string]int{}
	for _, u := range units {
		for _, pragma := range u.pragmas {
			words := strings.FieldsFunc(pragma, func(r rune) bool { return strings.ContainsRune(" \t(),\"", r) })
			if len(words) > 0 && (words[0] == "GCC" || words[0] == "clang") {
				words = words[1:]
			}
			effects.apply(append(words, "", "", ""), open)
		}
	}
	for _, count := range open {
		effects.lingers = effects.lingers || count != 0
	}
	effects.Muted, effects.Lasting = unique(effects.Muted), unique(effects.Lasting)
	return effects
}

func (p *pragmaEffects) apply(words []string, open map[string]int) {
	kind, verb := words[0], words[1]
	switch kind {
	case "push_options", "pop_options":
		kind, verb = "options", strings.TrimSuffix(kind, "_options")
	case "target", "optimize", "reset_options":
		kind, verb = "options", ""
	case "diagnostic", "visibility", "pack", "attribute":
	default:
		// These concern one statement or one macro, or are stored with the header.
		harmless := []string{"omp", "unroll", "nounroll", "ivdep", "novector", "loop", "once", "system_header", "push_macro", "pop_macro"}
		p.lingers = p.lingers || !slices.Contains(harmless, kind)
		return
	}
	switch {
	case verb == "push":
		open[kind]++
	case verb == "pop":
		open[kind]--
		p.lingers = p.lingers || open[kind] < 0
	case kind == "diagnostic" && verb == "ignored":
		if p.Muted = append(p.Muted, words[2]); open[kind] == 0 {
			p.Lasting = append(p.Lasting, words[2])
		}
	case kind == "diagnostic":
		p.raises = true
	case open[kind] == 0:
		p.lingers = true
	}
}
