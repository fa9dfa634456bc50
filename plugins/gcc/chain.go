package gcc

import (
	"slices"
	"strconv"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

const (
	chainStart = "In file included from "
	// chainMore continues one of gcc's chains.
	chainMore = "                 from "
	// locusOn and locusOff are gcc's usual colours for a site.
	locusOn, locusOff = "\x1b[01m\x1b[K", "\x1b[m\x1b[K"
)

// restoreChains puts, in each "In file included from", the includes that a line
// of the header stands for in that line's place.
func restoreChains(tool driver.Tool, printed string, chains map[int][]string) (string, bool) {
	const gccWithShortChains = 12
	lines := slices.Collect(strings.Lines(printed))
	if !tool.AtLeast(gccWithShortChains, 0) {
		return printed, true
	}
	var out strings.Builder
	r := &chainRestorer{chains: chains, shown: map[string]bool{}}
	for len(lines) > 0 {
		if !strings.HasPrefix(lines[0], chainStart) {
			out.WriteString(lines[0])
			lines = lines[1:]
			continue
		}
		colour := strings.Contains(lines[0], locusOn)
		var sites []string
		for prefix := chainStart; len(lines) > 0 && strings.HasPrefix(lines[0], prefix); prefix, lines = chainMore, lines[1:] {
			at := strings.TrimRight(lines[0][len(prefix):], ",:\n")
			sites = append(sites, strings.TrimSuffix(strings.TrimPrefix(at, locusOn), locusOff))
		}
		if r.reenters(sites) {
			return "", false
		}
		out.WriteString(r.spell(sites, colour))
	}
	return out.String(), true
}

type chainRestorer struct {
	chains map[int][]string
	// shown are the sites of those chains that gcc would have printed by now.
	shown map[string]bool
}

// expand returns nil for a site that is not in the header's text.
func (r *chainRestorer) expand(site string) []string {
	_, number, _ := strings.Cut(site, headerName+":")
	line, _ := strconv.Atoi(number)
	return r.chains[line]
}

// reenters finds a chain through a unit that has no guard, and so was read again
// after the header. In a plain compile, a later reading of it may be the last.
func (r *chainRestorer) reenters(sites []string) bool {
	for _, chain := range r.chains {
		if slices.Contains(sites, chain[0]) {
			return true
		}
	}
	return false
}

// spell does as gcc, which lists the innermost site first, and stops at one that it
// has shown before.
func (r *chainRestorer) spell(sites []string, colour bool) string {
	if chain := r.expand(sites[len(sites)-1]); chain != nil {
		sites = append(sites[:len(sites)-1], chain...)
	}
	var spelled []string
	for _, site := range sites {
		if r.shown[site] {
			break
		}
		for _, chain := range r.chains {
			r.shown[site] = r.shown[site] || slices.Contains(chain, site)
		}
		if colour {
			site = locusOn + site + locusOff
		}
		spelled = append(spelled, site)
	}
	if len(spelled) == 0 {
		return ""
	}
	return chainStart + strings.Join(spelled, ",\n"+chainMore) + ":\n"
}
