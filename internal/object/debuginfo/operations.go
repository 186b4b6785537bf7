package debuginfo

import (
	"iter"

	"github.com/temper-opt/temper/internal/base/wire"
)

// The operations of an expression that need more than copying. GCC had some before DWARF 5, under other numbers.
const (
	opAddress         = 0x03
	opConstant8       = 0x0e
	opBranch          = 0x28
	opSkip            = 0x2f
	opRegister0       = 0x50
	opBased0          = 0x70
	opRegister        = 0x90
	opFrameBased      = 0x91
	opBased           = 0x92
	opCall2           = 0x98
	opCall4           = 0x99
	opCallAnywhere    = 0x9a
	opImplicitPointer = 0xa0
	opEntryValue      = 0xa3
	opTypedConstant   = 0xa4
	opTypedRegister   = 0xa5
	opTypedLoad       = 0xa6
	opTypedFarLoad    = 0xa7
	opConvert         = 0xa8
	opReinterpret     = 0xa9

	opOldImplicitPointer = 0xf2
	opOldEntryValue      = 0xf3
	opOldTypedConstant   = 0xf4
	opOldTypedRegister   = 0xf5
	opOldTypedLoad       = 0xf6
	opOldConvert         = 0xf7
	opOldReinterpret     = 0xf9
	opParameter          = 0xfa
	opOldAddressIndex    = 0xfb
	opOldConstantIndex   = 0xfc
	opVariableValue      = 0xfd

	// shortRegisters is how many registers have operations of their own.
	shortRegisters = 32
)

// An operation is one step of an expression.
type operation struct {
	code     byte
	at       int
	operands []byte
}

// operations yields the steps of an expression. The operands of an unknown or damaged one are all that follows it.
func (f format) operations(expression []byte) iter.Seq[operation] {
	return func(yield func(operation) bool) {
		for r := (wire.Reader{Data: expression}); r.Left() > 0; {
			op := operation{at: r.At}
			op.code = r.Byte()
			f.skipOperands(&r, op.code)
			op.operands = expression[op.at+1 : r.At]
			if !yield(op) {
				return
			}
		}
	}
}

// skipOperands follows section 7.7.1 of DWARF 5.
func (f format) skipOperands(r *wire.Reader, code byte) {
	switch code {
	case 0x08, 0x09, 0x15, 0x94, 0x95: // small constants, pick, and loads of a size
		r.Bytes(1)
	case 0x0a, 0x0b, opBranch, opSkip, opCall2:
		r.Bytes(2)
	case 0x0c, 0x0d, opCall4, opParameter:
		r.Bytes(4)
	case opAddress, opConstant8, 0x0f:
		r.Bytes(8)
	case 0x10, 0x11, 0x23, opRegister, opFrameBased, 0x93, 0xa1, 0xa2, // constants, a piece, and indexes
		opConvert, opReinterpret, opOldConvert, opOldReinterpret, opOldAddressIndex, opOldConstantIndex:
		r.Unsigned()
	case opBased, 0x9d, opTypedRegister, opOldTypedRegister: // 0x9d is a piece in bits
		r.Unsigned()
		r.Unsigned()
	case 0x9e, opEntryValue, opOldEntryValue: // 0x9e is a value in bytes
		r.Bytes(r.Unsigned())
	case opCallAnywhere, opVariableValue:
		r.Fixed(f.referenceSize())
	case opImplicitPointer, opOldImplicitPointer:
		r.Fixed(f.referenceSize())
		r.Unsigned()
	case opTypedConstant, opOldTypedConstant:
		r.Unsigned()
		r.Bytes(r.Fixed(1))
	case opTypedLoad, opTypedFarLoad, opOldTypedLoad:
		r.Byte()
		r.Unsigned()
	case 0x06, 0x96, 0x97, 0x9b, 0x9c, 0x9f, 0xe0, 0xf0: // these have none, like the range below
	default:
		if code >= opBased0 && code < opBased0+shortRegisters {
			r.Unsigned()
		} else if code < 0x12 || code >= opBased0 {
			r.Fail()
		}
	}
}

// register returns the register that an operation names, and whether it takes that for the base of a sum.
func (op operation) register() (number uint64, isBase, ok bool) {
	r := wire.Reader{Data: op.operands}
	switch {
	case op.code >= opRegister0 && op.code < opBased0:
		return uint64(op.code - opRegister0), false, true
	case op.code >= opBased0 && op.code < opBased0+shortRegisters:
		return uint64(op.code - opBased0), true, true
	case op.code == opRegister, op.code == opBased, op.code == opTypedRegister, op.code == opOldTypedRegister:
		return r.Unsigned(), op.code == opBased, true
	}
	return 0, false, false
}

// appendBased appends the operation that adds a number to a register.
func appendBased(b []byte, register uint64, offset int64) []byte {
	if register < shortRegisters {
		return wire.AppendSigned(append(b, opBased0+byte(register)), offset)
	}
	return wire.AppendSigned(wire.AppendUnsigned(append(b, opBased), register), offset)
}

// usesRegister reports whether an expression reads the present value of some register that matches.
func (f format) usesRegister(expression []byte, matches func(number uint64) bool) bool {
	for op := range f.operations(expression) {
		if number, _, ok := op.register(); ok && matches(number) {
			return true
		}
	}
	return false
}
