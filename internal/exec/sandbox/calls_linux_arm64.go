package sandbox

import (
	"debug/elf"

	"golang.org/x/sys/unix"
)

const (
	nativeCalls   = unix.AUDIT_ARCH_AARCH64
	nativeMachine = elf.EM_AARCH64
)

// legacyCalls are those that newer architectures, such as this one, do without.
func legacyCalls() []call { return nil }
