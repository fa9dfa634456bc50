package schedule

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// loadAverage is that of the last minute, or 0 if it is unknown.
func loadAverage() float64 {
	// struct loadavg is three 32-bit averages, padding, and their 64-bit scale.
	raw, err := unix.SysctlRaw("vm.loadavg")
	if err != nil || len(raw) < 24 {
		return 0
	}
	return float64(binary.NativeEndian.Uint32(raw)) / float64(max(binary.NativeEndian.Uint64(raw[16:]), 1))
}
