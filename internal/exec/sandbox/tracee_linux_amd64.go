package sandbox

import (
	"math"

	"golang.org/x/sys/unix"
)

func (r *registers) number() uint32 { return uint32(r.Orig_rax) }
func (r *registers) stack() uint64  { return r.Rsp }

func (r *registers) argument(i int) *uint64 {
	return [...]*uint64{&r.Rdi, &r.Rsi, &r.Rdx, &r.R10, &r.R8, &r.R9}[i]
}

func (r *registers) restoreAfterCall(original *registers) { r.restoreArguments(original) }

// skip has a stopped call return result without being made.
func (r *registers) skip(pid int, result int64) {
	r.Orig_rax, r.Rax = math.MaxUint64, uint64(result)
	_ = unix.PtraceSetRegs(pid, &r.PtraceRegs)
}

func isLstat(number uint32) bool { return number == unix.SYS_LSTAT }

// The kernel's ERESTARTSYS and ERESTARTNOHAND. With either a call starts again if
// no handler runs, and with the first also after one that has SA_RESTART.
const restartIfAsked, restartIfUnhandled int64 = -512, -514

// willRestart reports, when a signal is being delivered, whether the thread was
// in a call that starts again unless a handler runs.
func (p *tracee) willRestart() bool { return int64(p.Rax) == restartIfAsked }

// failOnlyIfHandled undoes an effect of tracing: that even an ignored signal ends
// the calls, such as epoll_wait, that never start again by themselves.
func (p *tracee) failOnlyIfHandled() {
	if result := restartIfUnhandled; int64(p.Rax) == -int64(unix.EINTR) && int64(p.Orig_rax) >= 0 && p.number() != unix.SYS_CLOSE {
		p.Rax = uint64(result)
		_ = unix.PtraceSetRegs(p.pid, &p.PtraceRegs)
	}
}
