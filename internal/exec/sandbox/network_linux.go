package sandbox

import (
	"encoding/binary"
	"net/netip"

	"golang.org/x/sys/unix"
)

// networkCalls let the observer take the network away where there is no namespace,
// and still let the processes of an action talk to each other.
func networkCalls() []call {
	return []call{
		call{number: unix.SYS_BIND}.that(binds).withFlagsIn(1),
		call{number: unix.SYS_CONNECT}.that(connects).withFlagsIn(1),
		call{number: unix.SYS_SENDTO}.that(connects).withFlagsIn(4),
	}
}

// checkAddress refuses every internet address, but for loopback once the action
// has a socket of its own that may be there.
func (o *observer) checkAddress(n *notification, c *call) unix.Errno {
	var raw [unix.SizeofSockaddrInet6]byte
	caller := tracee{pid: int(n.thread)}
	caller.read(n.arguments[c.flags], raw[:min(uint32(len(raw)), uint32(n.arguments[c.flags+1]))])
	var address netip.Addr
	switch binary.NativeEndian.Uint16(raw[:]) {
	case unix.AF_INET:
		address = netip.AddrFrom4([4]byte(raw[4:]))
	case unix.AF_INET6:
		address = netip.AddrFrom16([16]byte(raw[8:])).Unmap()
	default:
		return 0
	}
	switch {
	case c.effect == binds:
		if o.accessLog != nil {
			o.accessLog.bound = true
		}
	case !address.IsLoopback() && !address.IsUnspecified():
		return unix.ENETUNREACH
	case o.accessLog != nil && !o.accessLog.bound:
		return unix.ECONNREFUSED
	}
	return 0
}
