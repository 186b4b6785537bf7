// Package arm64 has the checker's rules for AArch64.
package arm64

import (
	"iter"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/verify/machine"
)

type rules struct{ arch *isa.Arch }

// Rules returns the rules for AArch64.
func Rules() machine.Rules { return &rules{arm64.Arch()} }

// SameButForDistance compares the bits around the field.
func (*rules) SameButForDistance(ref isa.Ref, a, b []byte) bool {
	return len(a) == wordLen && len(b) == wordLen && (wordAt(a)^wordAt(b))&^distanceBits(ref.Kind) == 0
}

func distanceBits(kind isa.RefKind) word {
	switch kind {
	case isa.Branch26:
		return 0x03ffffff
	case isa.Cond19, isa.Literal19:
		return 0x00ffffe0
	case isa.Test14:
		return 0x0007ffe0
	case isa.Adr21, isa.Page21:
		return 0x60ffffe0
	}
	return 0
}

// IsLongForm knows three sequences, for an adrp, an adr and the load of a literal into a general register:
//
//	adrp reg, page      adrp reg, address           adrp reg, address
//	nop                 add  reg, reg, #offset      add  reg, reg, #offset
//	                                                ldr  reg, [reg]
func (*rules) IsLongForm(code []byte, addr uint64, old machine.Site) bool {
	op, target, first := old.Operation(), old.Target(old.Addr), wordAt(code)
	reg, address, formsAddress := readAddress(code, addr)
	formsAddress = formsAddress && reg == op.Dst && address == target
	switch old.Ref.Kind {
	case isa.Page21:
		formsPage := first.isPage() && first.rd() == op.Dst && first.page(addr) == target
		return formsPage && len(code) == 2*wordLen && wordAt(code[wordLen:]) == nop
	case isa.Adr21:
		return formsAddress && len(code) == 2*wordLen
	}
	load, isLoad := loadFor(op.Op)
	return isLoad && formsAddress && len(code) == 3*wordLen && wordAt(code[2*wordLen:]) == load.with(reg, reg)
}

func loadFor(op isa.Op) (load word, ok bool) {
	switch op {
	case isa.Load64:
		return load64, true
	case isa.Load32:
		return load32, true
	}
	return loadSigned32, op == isa.LoadSigned32
}

// Admits knows bti, and the instructions that sign the return address, which Linux takes for a bti c.
func (*rules) Admits(code []byte) machine.Landings {
	const btiC, btiJ, btiJC, paciasp, pacibsp = 0xd503245f, 0xd503249f, 0xd50324df, 0xd503233f, 0xd503237f
	switch wordAt(code) {
	case btiC, paciasp, pacibsp:
		return machine.IndirectCalls
	case btiJ:
		return machine.IndirectJumps
	case btiJC:
		return machine.IndirectCalls | machine.IndirectJumps
	}
	return 0
}

func (*rules) MayDispatch(code []byte) bool {
	const mostShift = 4
	switch w := wordAt(code); {
	case w.isPage(),
		w.is(0xffc00000, 0x91000000), // add xd, xn, #offset
		w.is(0x7f80001f, 0x7100001f), // cmp with an immediate
		w.is(0xffe04c00, 0xb8a04800), // ldrsw with an index of 32 or 64 bits
		w.is(0xffe04c00, 0xf8604800), // the same ldr
		w.is(0xffe00000, 0x8b000000): // add xd, xn, xm, lsl #n
		return true
	case w.is(0xffe00000, 0x8b200000): // add with an extension
		return w.field(10, 3) <= mostShift
	case w.is(0x9f800000, 0x92800000), w.is(0x9fc00000, 0x12800000): // movn, movz and movk
		return w.field(29, 2) != 1
	}
	return false
}

func (*rules) IsGuardBranch(branch decode.Inst) bool {
	return branch.Flow == isa.Branch && branch.Cond == arm64.NotBelow
}

// LeavesUnlessEqual knows "eor comparand, comparand, reg; cbnz comparand".
func (*rules) LeavesUnlessEqual(code []byte, reg, comparand isa.Reg) bool {
	const eor, cbnz word = 0xca000000, 0xb5000000
	areDistinct := reg != comparand && reg < special && comparand < special
	return areDistinct && wordAt(code) == eor.with(comparand, comparand).withSecond(reg) &&
		wordAt(code[wordLen:])&^distanceBits(isa.Cond19) == cbnz.with(comparand, 0)
}

// RunsAnywhere refuses bc.cond, which came with Armv8.8.
func (*rules) RunsAnywhere(branch []byte) bool { return !wordAt(branch).is(0xff000010, 0x54000010) }

// SetByCall returns the link register.
func (*rules) SetByCall() isa.Regs { return arm64.LR.Set() }

// PaddingLen counts words of zeros, and the bytes that are too few for an instruction.
func (*rules) PaddingLen(code []byte) int {
	n := len(code) % wordLen // a gap ends where an instruction may start
	for n < len(code) && wordAt(code[n:]) == 0 {
		n += wordLen
	}
	return n
}

// TableEntries knows tables of 4-byte distances from the table's start, and tables of addresses. The entries of any
// other table count from a label in their function.
func (*rules) TableEntries(img *elfimage.Image, table uint64, isCode func(uint64) bool) iter.Seq2[uint64, uint64] {
	isTarget := func(addr uint64) bool { return addr%wordLen == 0 && isCode(addr) }
	return func(yield func(slot, target uint64) bool) {
		size := uint64(4)
		read := func(slot uint64) (uint64, bool) {
			distance, ok := img.ConstantOffset(slot)
			return table + uint64(distance), ok
		}
		if first, ok := read(table); !ok || !isTarget(first) {
			size, read = 8, img.ConstantPointer
		}
		for slot := table; ; slot += size {
			target, ok := read(slot)
			if !ok || !isTarget(target) || !yield(slot, target) {
				return
			}
		}
	}
}
