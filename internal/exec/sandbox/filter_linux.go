package sandbox

import (
	"math"
	"unsafe"

	"golang.org/x/sys/unix"
)

// filter is a seccomp program.
type filter []unix.SockFilter

// Offsets in struct seccomp_data. Each argument takes 8 bytes, low half first.
const (
	numberOffset    = 0
	archOffset      = 4
	argumentsOffset = 16
)

func (f *filter) load(offset int) {
	*f = append(*f, unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(offset)})
}

func (f *filter) loadArgument(index int) { f.load(argumentsOffset + 8*index) }

func (f *filter) answer(verdict uint32) {
	*f = append(*f, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: verdict})
}

// when runs body, which must answer, if the loaded word passes a test.
func (f *filter) when(test uint16, value uint32, body func()) {
	at := len(*f)
	*f = append(*f, unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value})
	body()
	(*f)[at].Jf = uint8(len(*f) - at - 1)
}

func (f *filter) answerWhen(test uint16, value, verdict uint32) {
	f.when(test, value, func() { f.answer(verdict) })
}

// answerUnless gives the verdict unless the loaded word is value.
func (f *filter) answerUnless(value, verdict uint32) {
	*f = append(*f, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: 1})
	f.answer(verdict)
}

func observingFilter(calls []call) filter { return stoppingFilter(calls, unix.SECCOMP_RET_USER_NOTIF) }

// stoppingFilter gives the verdict stop for the given calls, and any that it does not know.
func stoppingFilter(calls []call, stop uint32) filter {
	const allow = unix.SECCOMP_RET_ALLOW
	var f filter
	f.load(archOffset)
	f.answerUnless(nativeCalls, stop)
	f.load(numberOffset)
	f.answerWhen(unix.BPF_JGT, lastKnownCall, stop)
	for _, c := range calls {
		f.when(unix.BPF_JEQ, c.number, func() {
			if c.effect == stats {
				// This is how C libraries spell fstat, on a file already seen.
				f.loadArgument(0)
				f.answerWhen(unix.BPF_JEQ, unix.AT_FDCWD&math.MaxUint32, stop)
				f.loadArgument(c.flags)
				f.answerWhen(unix.BPF_JSET, unix.AT_EMPTY_PATH, allow)
			}
			if c.effect == setsHandler || c.effect == connects {
				// With a null pointer, it changes no handler or names no address.
				f.loadArgument(c.flags)
				f.answerUnless(0, stop)
				f.load(argumentsOffset + 8*c.flags + 4)
				f.answerWhen(unix.BPF_JEQ, 0, allow)
			}
			f.answer(stop)
		})
	}
	f.answer(allow)
	return f
}

// offlineFilter refuses internet sockets, where there is no network namespace.
func offlineFilter() filter {
	const refuse = unix.SECCOMP_RET_ERRNO | uint32(unix.ENETDOWN)
	var f filter
	f.load(archOffset)
	f.answerUnless(nativeCalls, unix.SECCOMP_RET_ALLOW)
	f.load(numberOffset)
	f.answerUnless(unix.SYS_SOCKET, unix.SECCOMP_RET_ALLOW)
	f.loadArgument(0)
	f.answerWhen(unix.BPF_JEQ, unix.AF_INET, refuse)
	f.answerWhen(unix.BPF_JEQ, unix.AF_INET6, refuse)
	f.answer(unix.SECCOMP_RET_ALLOW)
	return f
}

// install puts the filter on the calling thread, and so on all that it starts.
// The result is the listener's descriptor, if flags ask for one.
func (f filter) install(flags uintptr) (int, error) {
	// Without this, kernels before 5.16 slow the compiler down to guard it
	// against speculative execution.
	flags |= unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	try := func() (uintptr, unix.Errno) {
		result, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
		return result, errno
	}
	result, errno := try()
	// Only an unprivileged thread has to give up setuid programs.
	if errno == unix.EACCES && unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == nil {
		result, errno = try()
	}
	if errno != 0 {
		return 0, errno
	}
	return int(result), nil
}
