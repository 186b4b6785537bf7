package arm64

import (
	"encoding/binary"
	"math/bits"

	"github.com/temper-opt/temper/internal/isa"
)

// Word is an encoded instruction. A reference or an offset in a page is zero until it is aimed.
type Word uint32

// The instructions that have no operands, or only a reference.
const (
	Nop  = Word(nop)
	Jump = Word(0x14000000)
	Call = Word(0x94000000)
	// MarkCalls admits indirect calls, and jumps through x16 and x17.
	MarkCalls = Word(bti | 0x40)
)

// Append appends instructions.
func Append(code []byte, words ...Word) []byte {
	for _, w := range words {
		code = binary.LittleEndian.AppendUint32(code, uint32(w))
	}
	return code
}

// WordAt returns the first instruction of code.
func WordAt(code []byte) Word { return Word(wordAt(code)) }

// field encodes a register. Both the stack pointer and isa.NoReg become 31.
func field(r isa.Reg, at int) Word { return Word(min(r, SP)) << at }

// Branch returns b.cond, cbz or tbz, or their opposites.
func Branch(c isa.Cond) Word {
	tested, bit := Word(c>>1&31), Word(c>>6&63)
	onRegister := bit>>5<<31 | Word(c&1)<<24 | tested
	switch {
	case c&testsZero != 0:
		return 0x34000000 | onRegister
	case c&testsBit != 0:
		return 0x36000000 | bit&31<<19 | onRegister
	}
	return 0x54000000 | Word(c)
}

// Adr returns adr dst.
func Adr(dst isa.Reg) Word { return 0x10000000 | field(dst, rd) }

// Adrp returns adrp dst.
func Adrp(dst isa.Reg) Word { return 0x90000000 | field(dst, rd) }

// AddImm returns add dst, src, #n, for n below 4096.
func AddImm(dst, src isa.Reg, n uint32) Word {
	return 0x91000000 | Word(n)<<10 | field(src, rn) | field(dst, rd)
}

// AddIndex returns add dst, base, index, with the extension and the scale of an operand.
func AddIndex(dst isa.Reg, m isa.Memory) Word {
	shift := Word(bits.TrailingZeros8(m.Scale))
	return 0x8b200000 | field(m.Index, rm) | option(m.Extension) | shift<<10 | field(m.Base, rn) | field(dst, rd)
}

func option(e isa.Extension) Word { return [...]Word{3, 0, 1, 2, 4, 5, 6}[e] << 13 }

// Compare returns cmp a, b.
func Compare(a, b isa.Reg) Word { return 0xeb00001f | field(b, rm) | field(a, rn) }

// Xor returns eor dst, a, b.
func Xor(dst, a, b isa.Reg) Word { return 0xca000000 | field(b, rm) | field(a, rn) | field(dst, rd) }

// CompareImm returns cmp r, #n, of 32 or 64 bits, for n below 4096.
func CompareImm(r isa.Reg, width uint8, n uint32) Word {
	return Word(width>>6)<<31 | 0x7100001f | Word(n)<<10 | field(r, rn)
}

// Move is a kind of load or store of one general register.
type Move Word

// The kinds.
const (
	Load64       Move = 0xf8400000
	Load32       Move = 0xb8400000
	LoadSigned32 Move = 0xb8800000
	Store64      Move = 0xf8000000
	Store32      Move = 0xb8000000
)

// At returns the instruction with the operand [base, #offset]. The offset is a multiple of the size, and not negative.
func (k Move) At(r, base isa.Reg, offset uint32) Word {
	return Word(k) | 1<<24 | Word(offset>>(k>>30))<<10 | field(base, rn) | field(r, rd)
}

// Indexed returns the instruction with an index that is scaled by the size.
func (k Move) Indexed(r, base, index isa.Reg, e isa.Extension) Word {
	return Word(k) | 0x201800 | field(index, rm) | option(e) | field(base, rn) | field(r, rd)
}

// Push returns stp a, b, [sp, #-16]!.
func Push(a, b isa.Reg) Word { return 0xa9bf03e0 | field(b, ra) | field(a, rd) }

// Pop returns ldp a, b, [sp], #16.
func Pop(a, b isa.Reg) Word { return 0xa8c103e0 | field(b, ra) | field(a, rd) }

// SetConstant returns a movz or a movn, and a movk for each quarter of the value that this does not give.
func SetConstant(r isa.Reg, value int64) []Word {
	const movn, movz, movk = 0x92800000, 0xd2800000, 0xf2800000
	words, given := []Word{movz | Word(uint16(value))<<5 | field(r, rd)}, uint16(0)
	if value < 0 {
		words[0], given = movn|Word(^uint16(value))<<5|field(r, rd), 0xffff
	}
	for quarter := Word(1); quarter < 4; quarter++ {
		if part := uint16(value >> (16 * quarter)); part != given {
			words = append(words, movk|quarter<<21|Word(part)<<5|field(r, rd))
		}
	}
	return words
}

// Reaches reports whether a kind of reference spans a distance in bytes, counted from the instruction's start.
func Reaches(kind isa.RefKind, distance int64) bool {
	reach := [...]int64{
		isa.Branch26: 1 << 27, isa.Cond19: 1 << 20, isa.Test14: 1 << 15,
		isa.Literal19: 1 << 20, isa.Adr21: 1 << 20, isa.Page21: 1<<32 - isa.RefPageSize,
	}[kind]
	return distance >= -reach && distance < reach
}

// Aimed returns the instruction as it refers, from one address, to another that it reaches.
func (w Word) Aimed(kind isa.RefKind, from, to uint64) Word {
	distance := Word(to - from)
	switch kind {
	case isa.Branch26:
		return w.with(0, 26, distance/Len)
	case isa.Test14:
		return w.with(5, 14, distance/Len)
	case isa.Page21:
		distance = Word(to/isa.RefPageSize - from/isa.RefPageSize)
		fallthrough
	case isa.Adr21:
		w = w.with(29, 2, distance)
	}
	return w.with(5, 19, distance>>2)
}

// WithOffsetOf returns an add, a load or a store whose immediate is the offset of an address in its page.
func (w Word) WithOffsetOf(addr uint64) Word {
	offset := Word(addr % isa.RefPageSize)
	if word(w).isSingle() {
		offset >>= w >> 30
	}
	return w.with(10, 12, offset)
}

func (w Word) with(at, n int, value Word) Word {
	mask := Word(1<<n-1) << at
	return w&^mask | value<<at&mask
}

// IsLoadOrStore reports whether the instruction is of the group that uses memory.
func (w Word) IsLoadOrStore() bool { return word(w).group() == loadStore }

// Accumulates reports whether the instruction is a madd of 64 bits or one of its kin, and adds more than zero.
func (w Word) Accumulates() bool {
	return word(w).isThreeSource() && word(w).wide() && word(w).bits(10, 5) != uint32(SP)
}
