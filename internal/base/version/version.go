// Package version holds Saggar's release number.
package version

// Number is the release that this source is.
const Number = "0.2.0"
