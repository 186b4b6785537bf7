package unwind

import (
	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/isa"
)

// movablePrefix returns the length of the call frame instructions, from the start of a program, that are known to mean
// the same at any address. DW_CFA_set_loc and DW_OP_GNU_encoded_addr, for instance, count from their own place.
func movablePrefix(cfi *isa.CFI, program []byte) int {
	r := wire.Reader{Data: program}
	for r.Left() > 0 {
		start := r.At
		if !skipMovable(cfi, &r) || r.Failed() {
			return start
		}
	}
	return len(program)
}

// skipMovable steps over one instruction, and reports whether all its operands are understood.
func skipMovable(cfi *isa.CFI, r *wire.Reader) bool {
	const cfaNegativeOffset = 0x2f
	op := r.Byte()
	if op >= cfaAdvance {
		op &= 0xc0
	}
	switch op {
	case cfaAdvance, cfaRestore, cfaNop, cfaRememberState, cfaRestoreState:
	case cfaAdvance1, cfaAdvance2, cfaAdvance4:
		r.Bytes(1 << (op - cfaAdvance1))
	case cfaOffset, cfaRestoreExtended, cfaUndefined, cfaSameValue, cfaDefineRegister, cfaDefineOffset, cfaArgsSize:
		r.Unsigned()
	case cfaDefineOffsetSign:
		r.Signed()
	case cfaOffsetExtended, cfaRegister, cfaDefine, cfaValOffset, cfaNegativeOffset:
		r.Unsigned()
		r.Unsigned()
	case cfaOffsetSigned, cfaDefineSigned, cfaValOffsetSigned:
		r.Unsigned()
		r.Signed()
	case cfaNegateSigned, cfaNegateSignedPC:
		return cfi.SignsReturnAddresses()
	case cfaSetSignState:
		r.Unsigned()
		r.Signed()
		return cfi.SignsReturnAddresses()
	case cfaExpression, cfaValExpression:
		r.Unsigned()
		fallthrough
	case cfaDefineExpression:
		return scanExpression(r.Bytes(r.Unsigned()), func(uint64) {})
	default:
		return false
	}
	return true
}

// Operations of a DWARF expression.
const (
	opDeref      = 0x06
	opConst1u    = 0x08
	opConst8s    = 0x0f
	opConstu     = 0x10
	opConsts     = 0x11
	opDup        = 0x12
	opPick       = 0x15
	opPlusUconst = 0x23
	opBra        = 0x28
	opSkip       = 0x2f
	opReg0       = 0x50
	opBreg0      = 0x70
	opRegx       = 0x90
	opBregx      = 0x92
	opDerefSize  = 0x94
	opNop        = 0x96
)

// scanExpression calls read with each register that a DWARF expression uses. It reports whether all the operations
// are known not to depend on where the table stands.
func scanExpression(expression []byte, read func(column uint64)) (known bool) {
	r := wire.Reader{Data: expression}
	for r.Left() > 0 {
		op := r.Byte()
		switch {
		case op >= opReg0 && op < opBreg0:
			read(uint64(op - opReg0))
		case op >= opBreg0 && op < opRegx:
			read(uint64(op - opBreg0))
			r.Signed()
		case op == opRegx:
			read(r.Unsigned())
		case op == opBregx:
			read(r.Unsigned())
			r.Signed()
		case op >= opConst1u && op <= opConst8s: // unsigned and signed, of 1, 2, 4 and 8 bytes
			r.Bytes(1 << ((op - opConst1u) / 2))
		case op == opConstu, op == opConsts, op == opPlusUconst:
			r.Unsigned()
		case op == opPick, op == opDerefSize:
			r.Byte()
		case op == opBra, op == opSkip:
			r.Bytes(2)
		case op == opDeref, op >= opDup && op < opReg0, op == opNop:
		default:
			return false
		}
	}
	return !r.Failed()
}
