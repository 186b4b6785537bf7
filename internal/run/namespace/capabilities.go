package namespace

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Capabilities is a set with a bit for each capability.
type Capabilities uint64

// Has reports whether the set holds a capability such as [unix.CAP_SYS_ADMIN].
func (c Capabilities) Has(capability int) bool { return c>>capability&1 != 0 }

// capabilitySets has the kernel's layout: the low 32 capabilities, and then the high ones.
type capabilitySets [2]unix.CapUserData

// capabilitiesOf returns those of a process, or of this thread for 0. A process that is gone has none.
func capabilitiesOf(pid int) (sets capabilitySets) {
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3, Pid: int32(pid)}, &sets[0])
	return sets
}

func (s capabilitySets) effective() Capabilities {
	return Capabilities(s[1].Effective)<<32 | Capabilities(s[0].Effective)
}

func effectiveCapabilities() Capabilities { return capabilitiesOf(0).effective() }

// dropBorrowedCapabilities gives up what a user namespace from [Request] has lent this thread. That lends
// CAP_SYS_ADMIN in the ambient set, and to root it lends all the others too.
func dropBorrowedCapabilities() error {
	ambient, _ := unix.PrctlRetInt(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_IS_SET, unix.CAP_SYS_ADMIN, 0, 0)
	parents := capabilitiesOf(os.Getppid()).effective()
	if ambient != 1 || parents.Has(unix.CAP_SYS_ADMIN) {
		return nil
	}
	return LimitCapabilities(parents)
}

// LimitCapabilities sees to it that what this thread runs inherits no capability, and as root gets at most those
// in limit.
func LimitCapabilities(limit Capabilities) error {
	sets := capabilitiesOf(0)
	if sets.effective().Has(unix.CAP_SETPCAP) {
		if err := limitBoundingSet(limit); err != nil {
			return err
		}
	}
	for i := range sets {
		kept := uint32(limit >> (32 * i))
		sets[i].Effective &= kept
		sets[i].Permitted &= kept
		sets[i].Inheritable = 0 // which empties the ambient set too
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	return os.NewSyscallError("capset", unix.Capset(&header, &sets[0]))
}

func limitBoundingSet(limit Capabilities) error {
	for capability := range 64 {
		if limit.Has(capability) {
			continue
		}
		err := unix.Prctl(unix.PR_CAPBSET_DROP, uintptr(capability), 0, 0, 0)
		if err != nil && !errors.Is(err, unix.EINVAL) { // which says that the kernel has no such capability
			return os.NewSyscallError("prctl", err)
		}
	}
	return nil
}
