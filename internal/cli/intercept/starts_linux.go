package intercept

import (
	"os"

	"golang.org/x/sys/unix"
)

// watchStarts tells when any process of the machine may have started one of the programs.
func watchStarts(programs []string) (started <-chan struct{}, stop func()) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, func() {}
	}
	for _, program := range programs {
		_, _ = unix.InotifyAddWatch(fd, program, unix.IN_OPEN)
	}
	events, opened := os.NewFile(uintptr(fd), "inotify"), make(chan struct{}, 1)
	go func() {
		for buffer := make([]byte, 4096); ; {
			if _, err := events.Read(buffer); err != nil {
				return
			}
			select {
			case opened <- struct{}{}:
			default:
			}
		}
	}()
	return opened, func() { _ = events.Close() }
}
