package arm64

import (
	"math"

	"github.com/temper-opt/temper/internal/isa"
)

func idioms() isa.Idioms {
	return isa.Idioms{
		CallsMoreStack:    func(_, _ []byte) bool { return false }, // no compiler splits stacks here
		StartsPatchable:   startsPatchable,
		ReturnsCallersPC:  returnsCallersPC,
		ReadLinkageEntry:  readLinkageEntry,
		MayCallDescriptor: mayCallDescriptor,
		FindConstant:      findConstant,
		CanReaim:          func(kind isa.RefKind) bool { return kind == isa.Branch26 },
		AddressLen:        8,
		MinLenWithAddress: math.MaxUint8, // no instruction holds a whole address
		OperandReach:      1 << 32,
		MostAfterCompare:  8,
	}
}

// startsPatchable recognizes two NOPs, and XRay's sled, which is a jump over seven. One NOP is what a linker leaves of
// an adrp.
func startsPatchable(code []byte) bool {
	const xrayJump = 0x14000008
	if wordAt(code).isMarker() {
		code = code[Len:]
	}
	first := wordAt(code)
	return (first == nop || first == xrayJump) && wordAt(code[Len:]) == nop
}

// returnsCallersPC recognizes a move of the link register to x0, with or without a frame and a signature.
func returnsCallersPC(code []byte, size uint64) bool {
	const (
		longest                             = 40 // bytes
		saveFrame, restoreFrame, startFrame = 0xa9bf7bfd, 0xa8c17bfd, 0x910003fd
		saveLink, restoreLink               = 0xf81f0ffe, 0xf84107fe
		stripLink, moveLink, stripResult    = 0xd50320ff, 0xaa1e03e0, 0xdac143e0
	)
	moved := false
	for ; size <= longest && len(code) >= Len; code = code[Len:] {
		switch w := wordAt(code); w {
		case saveFrame, restoreFrame, startFrame, saveLink, restoreLink, stripLink, stripResult:
		case paciasp, pacibsp, autiasp, autibsp, bti | 0x40:
		case moveLink:
			moved = true
		default:
			return moved && w == ret
		}
	}
	return false
}

// readLinkageEntry reads adrp x16, ldr x17, add x16 and br x17. A marker may come first, and a check of the target's
// signature before the jump.
func readLinkageEntry(code []byte, addr uint64) (entry isa.LinkageEntry, ok bool) {
	const autia1716, autib1716, jump = 0xd503219f, 0xd50321df, 0xd61f0220
	if wordAt(code).isMarker() {
		code, addr = code[Len:], addr+Len
	}
	var page isa.Inst
	if len(code) < 4*Len || !Decode(&page, code) || page.Ref.Kind != isa.Page21 || wordAt(code).reg(rd) != X16 {
		return entry, false
	}
	load, sum, last := wordAt(code[Len:]), wordAt(code[2*Len:]), wordAt(code[3*Len:])
	entry = isa.LinkageEntry{Slot: page.Target(addr) + 8*uint64(load.bits(10, 12)), Jump: addr + 3*Len, OnlyJumps: true}
	if last == autia1716 || last == autib1716 {
		last = wordAt(code[4*Len:])
		entry.Jump, entry.OnlyJumps = addr+4*Len, false
	}
	return entry, load.is(0xffc003ff, 0xf9400211) && sum.is(0xffc003ff, 0x91000210) && last == jump
}

// mayCallDescriptor recognizes the end of the ABI's sequence, which puts the descriptor's address in x0 by an add, an
// adr, or in the large model a sum of registers.
func mayCallDescriptor(before, _ []byte) bool {
	w := wordAt(before)
	return w.orSP(rd) == X0 && (w.isPCRelative() || w.isAdd() && w.wide() && !w.subtracts())
}
