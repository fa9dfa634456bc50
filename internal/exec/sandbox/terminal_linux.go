package sandbox

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// newTerminal is newPipe, but a command takes the writing end for a terminal. What
// it writes arrives unchanged.
func newTerminal() (ends [2]int, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	if ends[0], err = unix.Open("/dev/ptmx", flags, 0); err != nil {
		return ends, err
	}
	number, err := unix.IoctlGetUint32(ends[0], unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(ends[0], unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		err = unix.IoctlSetTermios(ends[0], unix.TCSETS, &unix.Termios{Cflag: unix.CS8 | unix.CREAD | unix.B38400})
	}
	if err == nil {
		ends[1], err = unix.Open("/dev/pts/"+strconv.Itoa(int(number)), flags, 0)
	}
	if err != nil {
		_ = unix.Close(ends[0])
	}
	return ends, err
}
