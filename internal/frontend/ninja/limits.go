package ninja

import (
	"fmt"

	"github.com/saggar-build/saggar/internal/base/units"
)

// The limits keep a manifest that is wrong from taking all time or memory. They
// are far above what generators write. docs/ninja.md states them.
const (
	maxFileSize = 1 << 30
	// maxStreamSize is for a pipe or a device, whose size is not known ahead.
	maxStreamSize   = 256 << 20
	maxIncludeDepth = 200
	// maxRepeatedIncludes counts readings of files that were read before.
	maxRepeatedIncludes = 100_000
	maxValueSize        = 64 << 20
	// maxLookups is for one variable of one step. Empty variables can multiply
	// the work without adding to the size.
	maxLookups = 1 << 20

	// Expanded variables and paths, and files read again, may add up to a base
	// amount and a multiple of the manifest's size.
	textBase, textFactor = 256 << 20, 256
	// So may commands, which are hashed and not kept.
	commandBase, commandFactor = 2 << 30, 4096
)

var (
	errValueTooLong   = fmt.Errorf("a value expands to more than the limit of %s", units.Size(maxValueSize))
	errTooManyLookups = fmt.Errorf("a value refers to variables more than the limit of %d times", maxLookups)
)

func errTooMuch(what string, base, factor int64) error {
	return fmt.Errorf("%s expand to more than the limit of %s plus %d times the manifest's size", what, units.Size(base), factor)
}
