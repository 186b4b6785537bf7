package amd64

import (
	"encoding/binary"

	"github.com/temper-opt/temper/internal/isa"
)

// The opcode tables give each opcode's form as one letter, sixteen opcodes a line:
//
//	.  nothing follows          m  ModRM
//	b  8-bit immediate          B  ModRM, 8-bit immediate
//	z  16- or 32-bit immediate  Z  ModRM, 16- or 32-bit immediate
//	w  16-bit immediate         v  immediate of the operand's full size
//	j  8-bit distance           J  32-bit distance
//	o  absolute address         e  enter's two immediates
//	g  as B for test, else m    G  as Z for test, else m
//	q  ModRM, and two 8-bit immediates under a mandatory prefix
//	D  ModRM, 32-bit immediate (XOP only)
//	p  prefix    r  REX    0  escape    V  VEX or EVEX    X  XOP or pop    x  invalid
//
// Far transfers count as invalid: no compiler emits them, and what they do to control is not modelled.
const (
	oneByteForms = "" +
		"mmmmbzxxmmmmbzx0" + "mmmmbzxxmmmmbzxx" + "mmmmbzpxmmmmbzpx" + "mmmmbzpxmmmmbzpx" +
		"rrrrrrrrrrrrrrrr" + "................" + "xxVmppppzZbB...." + "jjjjjjjjjjjjjjjj" +
		"BZxBmmmmmmmmmmmX" + "..........x....." + "oooo....bz......" + "bbbbbbbbvvvvvvvv" +
		"BBw.VVBZe.xx.bxx" + "mmmmxxx.mmmmmmmm" + "jjjjbbbbJJxj...." + "p.pp..gG......mm"
	twoByteForms = "" +
		"mmmmx..x..x.xm.B" + "mmmmmmmmmmmmmmmm" + "xxxxxxxxmmmmmmmm" + ".....xx.0x0xxxxx" +
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.qmxxmmmm" +
		"JJJJJJJJJJJJJJJJ" + "mmmmmmmmmmmmmmmm" + "...mBmmm...mBmmm" + "mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm"
)

// The opcode maps, numbered as VEX numbers them.
const (
	mapOneByte = iota
	map0F
	map0F38
	map0F3A
)

// window is more than decoding can read before it notices that an instruction is too long.
const window = 32

// Decode reads the instruction at the start of code into in.
// It reports false when the bytes are cut short or are no instruction that can be moved safely.
func Decode(in *isa.Inst, code []byte) bool {
	*in = isa.Inst{}
	if len(code) >= window {
		return (*inst)(in).decode((*[window]byte)(code))
	}
	var padded [window]byte
	copy(padded[:], code)
	return (*inst)(in).decode(&padded) && int(in.Len) <= len(code)
}

// decode fills an instruction that is still zero.
func (i *inst) decode(code *[window]byte) bool {
	at := 0
	form := oneByteForms[code[0]]
	i.Encoding[firstByte] = code[0]
	for form == 'p' || form == 'r' {
		i.addPrefix(code[at])
		at++
		if at == maxLen {
			return false
		}
		form = oneByteForms[code[at]]
	}
	i.Encoding[opByte] = code[at]
	at++
	switch {
	case form == '0':
		form, at = i.decodeEscape(code, at)
	case form == 'V', form == 'X' && code[at]&0x1f >= 8:
		form, at = i.decodeVector(code, at)
	}

	switch form {
	case 'x':
		return false
	case 'm', 'B', 'Z', 'g', 'G', 'q', 'D', 'X':
		at = i.decodeModRM(code, at)
	}
	i.ImmLen = i.immediateLen(form)
	i.Imm = signed(code[at:], i.ImmLen)
	i.Len = uint8(at) + i.ImmLen
	i.Role = i.role()
	valid := i.classify(form)
	if i.Flow.Direct() {
		i.Ref = isa.Ref{Kind: isa.Rel32, At: uint8(at)}
		if i.ImmLen == 1 {
			i.Ref.Kind = isa.Rel8
		}
		i.ImmLen = 0
		// Intel and AMD disagree on the length of a branch with a 16-bit operand size.
		valid = valid && (!i.has(operandSize) || i.wide())
	} else if i.Ref.Kind != isa.NoRef && i.has(addressSize) {
		return false // relative to EIP
	}
	return valid && i.Len <= maxLen
}

func (i *inst) addPrefix(b byte) {
	i.Encoding[rexByte] = 0 // REX counts only directly before the opcode
	switch b {
	case 0x66:
		i.add(operandSize)
	case 0x67:
		i.add(addressSize)
	case 0xf0:
		i.add(locked)
	case 0xf2:
		i.add(repeatNot)
	case 0xf3:
		i.add(repeat)
	case 0x64, 0x65:
		i.add(threadSegment)
	case 0x26, 0x2e, 0x36, 0x3e:
	default:
		i.Encoding[rexByte] = b
	}
}

func (i *inst) setOpcode(opMap, op uint8) {
	i.Encoding[mapByte] = opMap
	i.Encoding[opByte] = op
}

func (i *inst) decodeEscape(code *[window]byte, at int) (form byte, next int) {
	switch code[at] {
	case 0x38:
		i.setOpcode(map0F38, code[at+1])
		return 'm', at + 2
	case 0x3a:
		i.setOpcode(map0F3A, code[at+1])
		return 'B', at + 2
	}
	i.setOpcode(map0F, code[at])
	return twoByteForms[i.op()], at + 1
}

// decodeVector reads the rest of a VEX, EVEX or XOP prefix, whose first byte was taken for the opcode, and the opcode.
func (i *inst) decodeVector(code *[window]byte, at int) (form byte, next int) {
	if i.rex() != 0 || i.has(operandSize|repeat|repeatNot|locked) {
		return 'x', at
	}
	i.add(vector)
	lead, first, second := i.op(), code[at], code[at+1]
	i.Encoding[rexByte] = ^first>>5 | second>>7<<3
	i.Encoding[vvvvByte] = ^second >> 3 & 15
	switch lead {
	case 0xc5:
		i.Encoding[rexByte] &= rexR
		i.Encoding[vvvvByte] = ^first >> 3 & 15
		i.Encoding[mapByte] = map0F
		at++
	case 0x62:
		if second&4 == 0 {
			return 'x', at // names a register that APX adds
		}
		i.Encoding[mapByte] = first & 15
		at += 3
	default:
		i.Encoding[mapByte] = first & 0x1f
		at += 2
	}
	i.Encoding[opByte] = code[at]
	return vectorForm(lead, i.opMap(), i.op()), at + 1
}

func vectorForm(lead, opMap, op byte) byte {
	xop, evex := lead == 0x8f, lead == 0x62
	switch {
	case opMap == map0F && op == 0x77 && !evex:
		return '.' // vzeroupper and vzeroall
	case opMap == map0F && op >= 0x70 && twoByteForms[op] == 'B', opMap == map0F3A, xop && opMap == 8:
		return 'B'
	case opMap == map0F, opMap == map0F38, evex && (opMap == 5 || opMap == 6), xop && opMap == 9:
		return 'm'
	case xop && opMap == 10:
		return 'D'
	}
	return 'x'
}

func (i *inst) decodeModRM(code *[window]byte, at int) (next int) {
	i.add(hasModRM)
	i.Encoding[modRMByte] = code[at]
	at++
	mod, base := i.modRM()>>6, i.modRM()&7
	switch {
	case mod == 3:
		return at
	case base == 4:
		i.Encoding[sibByte] = code[at]
		base = i.sib() & 7
		at++
	case mod == 0 && base == 5:
		i.Ref = isa.Ref{Kind: isa.Rel32, At: uint8(at)}
	}
	switch {
	case mod == 1:
		i.Disp = int32(int8(code[at]))
		return at + 1
	case mod == 2, base == 5:
		i.Disp = int32(binary.LittleEndian.Uint32(code[at:]))
		return at + 4
	}
	return at
}

func (i *inst) immediateLen(form byte) uint8 {
	switch form {
	case 'b', 'B', 'j':
		return 1
	case 'w':
		return 2
	case 'e':
		return 3
	case 'J', 'D':
		return 4
	case 'z', 'Z':
		return i.narrowOperandLen()
	case 'v':
		if i.wide() {
			return 8
		}
		return i.narrowOperandLen()
	case 'o':
		if i.has(addressSize) {
			return 4
		}
		return 8
	case 'g':
		if i.extension() < 2 {
			return 1
		}
	case 'G':
		if i.extension() < 2 {
			return i.narrowOperandLen()
		}
	case 'q':
		if i.has(operandSize | repeatNot) {
			return 2
		}
	}
	return 0
}

func (i *inst) narrowOperandLen() uint8 {
	if i.has(operandSize) && !i.wide() {
		return 2
	}
	return 4
}

func signed(b []byte, size uint8) int64 {
	switch size {
	case 1:
		return int64(int8(b[0]))
	case 2, 3:
		return int64(int16(binary.LittleEndian.Uint16(b)))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(b)))
	case 8:
		return int64(binary.LittleEndian.Uint64(b))
	}
	return 0
}

// classify sets Flow, and reports false for the members of opcode groups that are invalid or far.
func (i *inst) classify(form byte) bool {
	if i.opMap() == map0F && !i.has(vector) {
		switch {
		case form == 'J':
			i.Flow = isa.Branch
			i.Cond = i.condition()
		case i.op() == 0x0b, i.op() == 0xb9, i.op() == 0xff:
			i.Flow = isa.Trap
		case i.op() == 0x05, i.op() == 0x34:
			i.Flow = isa.System
		}
	}
	if i.opMap() != mapOneByte {
		return true
	}
	switch i.op() {
	case 0xe8:
		i.Flow = isa.Call
	case 0xe9, 0xeb:
		i.Flow = isa.Jump
	case 0xe0, 0xe1, 0xe2, 0xe3:
		i.Flow = isa.FixedBranch
	case 0xc2, 0xc3:
		i.Flow = isa.Return
	case 0xf4:
		i.Flow = isa.Trap
	case 0xcc, 0xcd, 0xf1:
		i.Flow = isa.System
	case 0xc6, 0xc7:
		if i.op() == 0xc7 && i.modRM() == 0xf8 {
			i.Flow = isa.FixedBranch
		}
		return i.extension() == 0 || i.modRM() == 0xf8
	case 0xfe:
		return i.extension() < 2
	case 0xff:
		switch i.extension() {
		case 2:
			i.Flow = isa.IndirectCall
		case 4:
			i.Flow = isa.IndirectJump
		case 3, 5, 7:
			return false
		}
	default:
		if form == 'j' {
			i.Flow = isa.Branch
			i.Cond = i.condition()
		}
	}
	return true
}
