package schedule

import "golang.org/x/sys/unix"

// loadAverage is that of the last minute, or 0 if it is unknown.
func loadAverage() float64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	return float64(info.Loads[0]) / (1 << unix.SI_LOAD_SHIFT)
}
