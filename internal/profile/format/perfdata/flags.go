package perfdata

import (
	"math/bits"

	"golang.org/x/sys/unix"
)

// FlagsRegister is the bit of x86's flags in an event's mask of registers: PERF_REG_X86_FLAGS.
// On AArch64 that bit is x9, and there is none for PSTATE.
const FlagsRegister = 1 << 9

const (
	// statusFlags are those that a condition can test: carry, parity, zero, sign and overflow.
	statusFlags = 0x8c5
	// alwaysSet is a reserved bit and the one that enables interrupts, as user code has them.
	alwaysSet = 0x202
)

// recordsFlags reports whether the event's samples have the flags as they were at the sampled instruction. The address
// of a precise event is that of an earlier instruction, and branch records say more than flags could.
func (e *event) recordsFlags() bool {
	return e.has(unix.PERF_SAMPLE_REGS_USER) && e.userRegisters&FlagsRegister != 0 && !e.isPrecise &&
		!e.has(unix.PERF_SAMPLE_BRANCH_STACK)
}

// readFlags takes a sample's user registers. It reports false if it has none, or if they are of another architecture.
func (e *event) readFlags(f *fields) (flags uint16, ok bool) {
	if abi := f.u64(); abi == unix.PERF_SAMPLE_REGS_ABI_NONE {
		return 0, false
	}
	registers := f.array(uint64(bits.OnesCount64(e.userRegisters)), 8)
	value := word(registers, bits.OnesCount64(e.userRegisters&(FlagsRegister-1)))
	return uint16(value & statusFlags), value&alwaysSet == alwaysSet && value>>22 == 0
}
