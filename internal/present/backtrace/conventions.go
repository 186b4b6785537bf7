package backtrace

import "debug/elf"

// conventions is what Linux does differently on each architecture, as far as a log shows it.
type conventions struct {
	// debuggedBase is where it loads a program whose addresses are not randomized, as under gdb.
	debuggedBase uint64
	// callBits says how rarely an instruction's address follows a call: less than once in two to that power.
	callBits int
	// signatureBits are those in which a return address may carry a signature.
	signatureBits uint64
	// returnsToVDSO says that a signal's handler returns to the kernel's own code, and not to the C library's.
	returnsToVDSO bool
}

func conventionsOf(machine elf.Machine) conventions {
	if machine == elf.EM_AARCH64 {
		return conventions{debuggedBase: 0xaaaaaaaa0000, callBits: 3, signatureBits: 0xff7f << 48, returnsToVDSO: true}
	}
	return conventions{debuggedBase: 0x555555554000, callBits: 4}
}

// unsigned takes any signature off an address at run time. A program that walks its own frames may print one.
func (c conventions) unsigned(addr uint64) uint64 { return addr &^ c.signatureBits }
