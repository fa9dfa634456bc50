package sandbox

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func (r *registers) number() uint32         { return uint32(r.Regs[8]) }
func (r *registers) stack() uint64          { return r.Sp }
func (r *registers) argument(i int) *uint64 { return &r.Regs[i] }

// restoreAfterCall spares the first register, which now holds the result.
func (r *registers) restoreAfterCall(original *registers) { copy(r.Regs[1:6], original.Regs[1:6]) }

// skip has a stopped call return result without being made.
func (r *registers) skip(pid int, result int64) {
	// The call's number is a register set of its own, NT_ARM_SYSTEM_CALL.
	const numberSet = 0x404
	noCall := int32(-1)
	set := unix.Iovec{Base: (*byte)(unsafe.Pointer(&noCall)), Len: 4}
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SETREGSET, uintptr(pid), numberSet, uintptr(unsafe.Pointer(&set)), 0, 0)
	r.Regs[0] = uint64(result)
	_ = unix.PtraceSetRegs(pid, &r.PtraceRegs)
}

func isLstat(uint32) bool { return false }

// willRestart reports, when a signal is being delivered, whether the thread was
// in a call that starts again unless a handler runs. The kernel has then put it
// back on the instruction that makes the call.
func (p *tracee) willRestart() bool {
	var instruction [4]byte
	p.read(p.Pc, instruction[:])
	return instruction == [4]byte{0x01, 0x00, 0x00, 0xd4} // svc #0
}

// failOnlyIfHandled can do nothing here: the call's first argument is gone by now.
func (*tracee) failOnlyIfHandled() {}
