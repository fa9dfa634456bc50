// Package units reads and writes sizes and times, as people give and read them.
package units

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// sizeUnits are the powers of 1024, from the first.
const sizeUnits = "KMGT"

// ParseSize reads a size above 0, such as 1500M, 8G or 1.5GiB. Units are powers
// of 1024, and a bare number counts bytes.
func ParseSize(text string) (int64, error) {
	number := strings.ToUpper(strings.TrimSpace(text))
	number = strings.TrimSuffix(strings.TrimSuffix(number, "IB"), "B")
	scale := 1.0
	if number != "" {
		if power := strings.IndexByte(sizeUnits, number[len(number)-1]); power >= 0 {
			scale = math.Pow(1024, float64(power+1))
			number = number[:len(number)-1]
		}
	}
	count, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if size := count * scale; err == nil && size >= 1 && size < math.MaxInt64 {
		return int64(size), nil
	}
	return 0, fmt.Errorf("%q is not a size such as 1500M or 8G", text)
}

// Size writes a size to about three digits, as ParseSize reads it.
func Size(size int64) string {
	if size < 1024 {
		return fmt.Sprintf("%dB", size)
	}
	count, power := float64(size)/1024, 0
	for ; count >= 1024 && power < len(sizeUnits)-1; power++ {
		count /= 1024
	}
	decimals := 1
	if count >= 100 {
		decimals = 0
	}
	return strings.TrimSuffix(strconv.FormatFloat(count, 'f', decimals, 64), ".0") + sizeUnits[power:power+1]
}

// Duration writes a time to about three digits.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
