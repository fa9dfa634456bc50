package sandbox

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// registers are those of a stopped thread.
type registers struct{ unix.PtraceRegs }

func (r *registers) restoreArguments(original *registers) {
	for i := range 6 {
		*r.argument(i) = *original.argument(i)
	}
}

// tracee is a thread that is stopped at a system call.
type tracee struct {
	pid int
	registers
	// pushed is how much of the stack below its top we have used.
	pushed uint64
	// answered is set when the call is to give result without being made.
	answered bool
	result   int64
	// faulted is set when its memory could not be reached.
	faulted bool
}

func (p *tracee) fail(errno unix.Errno) { p.answered, p.result = true, -int64(errno) }

// answerWith ends a call that fills a buffer, and returns how much it wrote.
func (p *tracee) answerWith(buffer uint64, text string) {
	p.write(buffer, []byte(text))
	p.answered, p.result = true, int64(len(text))
}

// transfer moves data by the quick way, or else by ptrace's, which is always
// allowed and can grow a stack.
func (p *tracee) transfer(address uint64, data []byte,
	quick func(int, []unix.Iovec, []unix.RemoteIovec, uint) (int, error), slow func(int, uintptr, []byte) (int, error),
) {
	if len(data) == 0 {
		return
	}
	local := []unix.Iovec{{Base: &data[0], Len: uint64(len(data))}}
	if n, _ := quick(p.pid, local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0); n != len(data) {
		if _, err := slow(p.pid, uintptr(address), data); err != nil {
			p.faulted = true
			clear(data)
		}
	}
}

func (p *tracee) read(address uint64, data []byte) {
	p.transfer(address, data, unix.ProcessVMReadv, unix.PtracePeekData)
}

func (p *tracee) write(address uint64, data []byte) {
	p.transfer(address, data, unix.ProcessVMWritev, unix.PtracePokeData)
}

func (p *tracee) readText(address uint64) string {
	// No piece crosses the end of a page.
	const piece = 256
	var text []byte
	for address != 0 && len(text) < unix.PathMax {
		data := make([]byte, piece-address%piece)
		p.read(address, data)
		data, _, ended := bytes.Cut(data, []byte{0})
		if text, address = append(text, data...), address+uint64(len(data)); ended {
			break
		}
	}
	return string(text)
}

// readList reads an array of pointers, up to the null that ends it.
func (p *tracee) readList(address uint64) (list []word) {
	for ; address != 0; address += 8 {
		var pointer [8]byte
		if p.read(address, pointer[:]); pointer == [8]byte{} {
			break
		}
		list = append(list, word{address: binary.NativeEndian.Uint64(pointer[:])})
	}
	return list
}

// push puts data on the unused part of the stack, and returns its address.
func (p *tracee) push(data []byte) uint64 {
	// A function may use this much beyond the top.
	const redZone = 128
	p.pushed += uint64(len(data)+15) &^ 15
	address := (p.stack() - redZone - p.pushed) &^ 15
	p.write(address, data)
	return address
}

func (p *tracee) pushText(text string) uint64 { return p.push(append([]byte(text), 0)) }

func (p *tracee) pushList(list []word) uint64 {
	var pointers []byte
	for _, w := range list {
		if w.address == 0 {
			w.address = p.pushText(w.text)
		}
		pointers = binary.NativeEndian.AppendUint64(pointers, w.address)
	}
	return p.push(binary.NativeEndian.AppendUint64(pointers, 0))
}
