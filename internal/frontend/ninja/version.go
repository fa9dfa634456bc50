package ninja

import (
	"errors"
	"fmt"
	"math"
	"strings"
)

// Version is the version of ninja whose behaviour Saggar matches.
const Version = "1.13.2"

// newestMinor is the last 1.x whose additions to the language are understood.
const newestMinor = 14

type fatalError string

func (f fatalError) Error() string { return string(f) }

// IsFatal reports whether ninja introduces an error with "fatal:", not "error:".
func IsFatal(err error) bool {
	_, ok := errors.AsType[fatalError](err)
	return ok
}

// requireVersion acts on ninja_required_version. That happens at once, before
// any syntax of a newer version can be met.
func (p *parser) requireVersion(version string) {
	major, minor := parseVersion(version)
	switch {
	case major < 1:
		p.warn(fmt.Sprintf("ninja executable version (%s) greater than build file "+
			"ninja_required_version (%s); versions may be incompatible.", Version, version))
	case major > 1 || minor > newestMinor:
		p.stop(fatalError(fmt.Sprintf("ninja version (%s) incompatible with build file "+
			"ninja_required_version version (%s).", Version, version)))
	case minor >= 14:
		p.newlineEscape = true
	}
}

func parseVersion(version string) (major, minor int) {
	_, rest, _ := strings.Cut(version, ".")
	return atoi(version), atoi(rest)
}

// atoi reads a number as ninja does, with C's atoi: what follows the digits is
// ignored, and no digits are 0.
func atoi(text string) int {
	text, negative := strings.CutPrefix(strings.TrimLeft(text, " \t"), "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	n := 0
	for i := 0; i < len(text) && '0' <= text[i] && text[i] <= '9'; i++ {
		n = min(10*n+int(text[i]-'0'), math.MaxInt32)
	}
	if negative {
		return -n
	}
	return n
}
