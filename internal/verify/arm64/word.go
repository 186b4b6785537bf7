package arm64

import (
	"encoding/binary"

	"github.com/temper-opt/temper/internal/isa"
)

// word is an instruction. The masks in this package come from Arm's Architecture Reference Manual.
type word uint32

const wordLen = 4

// wordAt returns the instruction that starts code. It is a trap if there is none.
func wordAt(code []byte) word {
	if len(code) < wordLen {
		return 0
	}
	return word(binary.LittleEndian.Uint32(code))
}

func (w word) is(mask, value word) bool { return w&mask == value }
func (w word) field(at, n int) uint64   { return uint64(w>>at) & (1<<n - 1) }

// The fields that name registers. Number 31 is the stack pointer in some instructions, and zero in others.
func (w word) rd() isa.Reg { return isa.Reg(w.field(0, 5)) }
func (w word) rn() isa.Reg { return isa.Reg(w.field(5, 5)) }

const special isa.Reg = 31

// Some instructions, with zero in their fields.
const (
	nop          word = 0xd503201f
	load64       word = 0xf9400000 // ldr xt, [xn]
	load32       word = 0xb9400000
	loadSigned32 word = 0xb9800000
	store64      word = 0xf9000000
)

// with fills in the two fields.
func (w word) with(rd, rn isa.Reg) word { return w | word(rn)<<5 | word(rd) }

// isPage reports whether the instruction is an adrp.
func (w word) isPage() bool { return w.is(0x9f000000, 0x90000000) }

// page returns the address that an adrp forms, given its own.
func (w word) page(addr uint64) uint64 {
	pages := int64(w.field(5, 19)<<2|w.field(29, 2)) << 43 >> 43
	return addr&^0xfff + uint64(pages)<<12
}

// addsOffset reports whether the instruction is "add reg, reg, #offset", of 64 bits and with no shift.
func (w word) addsOffset(reg isa.Reg) bool {
	return w.is(0xffc00000, 0x91000000) && w.rd() == reg && w.rn() == reg
}

// readAddress reads "adrp reg, address; add reg, reg, #offset", which starts code and stands at addr.
func readAddress(code []byte, addr uint64) (reg isa.Reg, address uint64, ok bool) {
	page := wordAt(code)
	if !page.isPage() || page.rd() == special {
		return isa.NoReg, 0, false
	}
	sum := wordAt(code[wordLen:])
	return page.rd(), page.page(addr) + sum.field(10, 12), sum.addsOffset(page.rd())
}
