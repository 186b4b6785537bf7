package unwind

import "github.com/temper-opt/temper/internal/base/wire"

// movablePrefix returns the length of the call frame instructions, from the start of a program, that are known to mean
// the same at any address. DW_CFA_set_loc and DW_OP_GNU_encoded_addr, for instance, count from their own place.
func movablePrefix(program []byte) int {
	r := wire.Reader{Data: program}
	for r.Left() > 0 {
		start := r.At
		if !skipMovable(&r) || r.Failed() {
			return start
		}
	}
	return len(program)
}

// skipMovable steps over one instruction, and reports whether all its operands are understood.
func skipMovable(r *wire.Reader) bool {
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
	case cfaExpression, cfaValExpression:
		r.Unsigned()
		fallthrough
	case cfaDefineExpression:
		_, known := scanExpression(r.Bytes(r.Unsigned()))
		return known
	default:
		return false
	}
	return true
}

// scanExpression reports whether a DWARF expression reads the program counter, and whether all its operations
// are known not to depend on where the table stands.
func scanExpression(expression []byte) (readsPC, known bool) {
	const reg0, breg0, regx, bregx = 0x50, 0x70, 0x90, 0x92
	r := wire.Reader{Data: expression}
	for r.Left() > 0 {
		switch op := r.Byte(); {
		case op == reg0+ReturnAddress:
			readsPC = true
		case op == breg0+ReturnAddress:
			readsPC = true
			r.Signed()
		case op == regx, op == bregx:
			if r.Unsigned() == ReturnAddress {
				readsPC = true
			}
			if op == bregx {
				r.Signed()
			}
		case op >= 0x08 && op <= 0x0f: // constants of 1, 2, 4 and 8 bytes
			r.Bytes(1 << ((op - 0x08) / 2))
		case op == 0x10, op == 0x11, op == 0x23, op >= breg0 && op < regx:
			r.Unsigned()
		case op == 0x15, op == 0x94: // pick, deref_size
			r.Byte()
		case op == 0x28, op == 0x2f: // bra, skip
			r.Bytes(2)
		case op == 0x06, op >= 0x12 && op < breg0, op == 0x96:
		default:
			return false, false
		}
	}
	return readsPC, !r.Failed()
}
