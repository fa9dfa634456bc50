package toolchain

import (
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

// WithRootNames replaces each root in text with its name, innermost first.
func WithRootNames(text string, roots []driver.Root) string {
	var pairs []string
	for _, root := range slices.Backward(roots) {
		pairs = append(pairs, root.Path, root.Name)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
