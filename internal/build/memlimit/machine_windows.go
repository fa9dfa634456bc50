package memlimit

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func physicalMemory() int64 {
	// This is MEMORYSTATUSEX.
	var status struct {
		length, _ uint32
		total     uint64
		_         [6]uint64
	}
	status.length = uint32(unsafe.Sizeof(status))
	_, _, _ = windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx").Call(uintptr(unsafe.Pointer(&status)))
	return int64(status.total)
}
