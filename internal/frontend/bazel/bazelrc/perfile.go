package bazelrc

import (
	"regexp"
	"slices"
	"strings"
)

// PerFile is one --per_file_copt: flags for the sources that a filter picks.
type PerFile struct {
	Flags            []string
	include, exclude []*regexp.Regexp
}

// PerFile reads the options of that form which have a name.
func (o Options) PerFile(name string) ([]PerFile, error) {
	var all []PerFile
	for _, option := range o.Named(name) {
		filter, flags, _ := strings.Cut(option.Value, "@")
		p := PerFile{Flags: splitAtCommas(flags)}
		for _, text := range splitAtCommas(filter) {
			list := &p.include
			if text[0] == '-' {
				list = &p.exclude
			}
			if text[0] == '-' || text[0] == '+' {
				text = text[1:]
			}
			pattern, err := regexp.Compile(text)
			if err != nil {
				return nil, option.Errorf("has a pattern that is not supported: %w", err)
			}
			if text != "" {
				*list = append(*list, pattern)
			}
		}
		all = append(all, p)
	}
	return all, nil
}

// Picks reports whether the filter takes a source's label or path.
func (p PerFile) Picks(text string) bool {
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(text) }
	return !slices.ContainsFunc(p.exclude, matches) && (len(p.include) == 0 || slices.ContainsFunc(p.include, matches))
}

// splitAtCommas keeps a comma that follows a backslash, and drops blank parts.
func splitAtCommas(text string) []string {
	var parts []string
	for part := range strings.SplitSeq(strings.ReplaceAll(text, `\,`, "\x00"), ",") {
		if strings.TrimSpace(part) != "" {
			parts = append(parts, strings.ReplaceAll(part, "\x00", ","))
		}
	}
	return parts
}
