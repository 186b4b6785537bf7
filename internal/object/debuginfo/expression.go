package debuginfo

import (
	"errors"
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
)

// A recoder writes an expression again, with room for the new offsets of the entries that it refers to.
type recoder struct {
	*unitWriter
	out     buffer
	depth   depth
	nesting int
}

// recode returns an expression for where the stack is deeper. It may share the old one's bytes.
func (w *unitWriter) recode(expression []byte, by depth) buffer {
	r := recoder{unitWriter: w, depth: by}
	return r.recode(expression)
}

func (r *recoder) recode(expression []byte) buffer {
	if r.depth.stack == 0 && !r.refersElsewhere(expression) {
		return buffer{bytes: expression}
	}
	// starts has the new position of each operation, by its old one.
	starts := make([]int, len(expression)+1)
	var branches []operation
	for op := range r.operations(expression) {
		starts[op.at] = len(r.out.bytes)
		r.add(op)
		if (op.code == opBranch || op.code == opSkip) && len(op.operands) == 2 {
			branches = append(branches, op)
		}
	}
	starts[len(expression)] = len(r.out.bytes)
	for _, op := range branches {
		const size = 3
		operand := wire.Reader{Data: op.operands}
		target := op.at + size + int(int16(operand.Fixed(2)))
		if target >= 0 && target < len(starts) {
			putFixed(r.out.bytes[starts[op.at]+1:], uint64(starts[target]-starts[op.at]-size), 2)
		}
	}
	return r.out
}

// refersElsewhere is false for most expressions, and errs only towards true.
func (r *recoder) refersElsewhere(expression []byte) bool {
	const frameAddress, stackValue = 0x9c, 0x9f
	for op := range r.operations(expression) {
		isEntryOfRegister := (op.code == opEntryValue || op.code == opOldEntryValue) && len(op.operands) == 2
		if op.code >= opCall2 && op.code != frameAddress && op.code != stackValue && !isEntryOfRegister {
			return true
		}
	}
	return false
}

func (r *recoder) add(op operation) {
	operands := wire.Reader{Data: op.operands}
	if number, isBase, _ := op.register(); isBase && r.depth.stack > 0 && r.isStackPointer(number) {
		if op.code == opBased {
			operands.Unsigned()
		}
		r.out.bytes = appendBased(r.out.bytes, number, operands.Signed()+int64(r.depth.stack))
		return
	}
	r.out.bytes = append(r.out.bytes, replacementOf(op.code))
	switch op.code {
	case opFrameBased:
		r.out.bytes = wire.AppendSigned(r.out.bytes, operands.Signed()+int64(r.depth.frameBase))
	case opCall2:
		r.out.addLink(toVariable, operands.Fixed(2), 4)
	case opCall4:
		r.out.addLink(toVariable, operands.Fixed(4), 4)
	case opParameter:
		r.out.addLink(toOwnEntry, operands.Fixed(4), 4)
	case opCallAnywhere, opVariableValue, opImplicitPointer, opOldImplicitPointer:
		r.out.addLink(toAnyVariable, operands.Fixed(r.referenceSize()), r.referenceSize())
	case opTypedRegister, opOldTypedRegister:
		r.out.bytes = wire.AppendUnsigned(r.out.bytes, operands.Unsigned())
		r.addType(operands.Unsigned())
	case opTypedLoad, opTypedFarLoad, opOldTypedLoad:
		r.out.bytes = append(r.out.bytes, operands.Byte())
		r.addType(operands.Unsigned())
	case opTypedConstant, opConvert, opReinterpret, opOldTypedConstant, opOldConvert, opOldReinterpret:
		r.addType(operands.Unsigned())
	case opOldAddressIndex, opOldConstantIndex:
		r.out.bytes = wire.AppendFixed(r.out.bytes, r.addressAt(r.task, operands.Unsigned()), addressSize)
	case opEntryValue, opOldEntryValue:
		r.addNested(operands.Bytes(operands.Unsigned()))
	}
	r.out.bytes = append(r.out.bytes, op.operands[operands.At:]...)
}

func replacementOf(code byte) byte {
	switch code {
	case opCall2:
		return opCall4
	case opOldAddressIndex:
		return opAddress
	case opOldConstantIndex:
		return opConstant8
	}
	return code
}

func (r *recoder) addType(offset uint64) {
	if offset == 0 { // the type of an address
		r.out.bytes = append(r.out.bytes, 0)
	} else {
		r.out.addLink(toType, offset, typeOperandSize)
	}
}

// addNested adds an expression for the function's entry, where the stack pointer is the original's.
func (r *recoder) addNested(expression []byte) {
	const deepest = 8
	if r.nesting == deepest {
		r.task.fail(errors.New("an expression nests too deeply"))
		return
	}
	inner := recoder{unitWriter: r.unitWriter, nesting: r.nesting + 1}
	nested := inner.recode(expression)
	r.out.bytes = wire.AppendUnsigned(r.out.bytes, uint64(len(nested.bytes)))
	r.out.add(nested)
}

// asSum turns an expression that names a register into one that computes its value, which more can be done to.
func (f format) asSum(expression []byte) []byte {
	if steps := slices.Collect(f.operations(expression)); len(steps) == 1 {
		if number, isBase, ok := steps[0].register(); ok && !isBase {
			return appendBased(nil, number, 0)
		}
	}
	return expression
}
