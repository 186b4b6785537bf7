package amd64

import "github.com/temper-opt/temper/internal/isa"

// cannotFault holds only for the base set's arithmetic on registers.
// That touches no memory, does not divide, and is in every processor.
func (i *inst) cannotFault() bool {
	if i.Role == isa.Nop || i.Role == isa.BranchMarker || i.Flow == isa.Jump || i.Flow == isa.Branch {
		return true
	}
	if i.Flow != isa.Next || i.has(vector|locked|repeat|repeatNot) {
		return false
	}
	switch i.opMap() {
	case mapOneByte:
		return i.op() == 0x8d && i.hasMemory() || !i.hasMemory() && i.isOneByteArithmetic()
	case map0F:
		return !i.hasMemory() && i.isTwoByteArithmetic()
	}
	return false
}

func (i *inst) isOneByteArithmetic() bool {
	const div = 6 // and idiv after it
	switch op := i.op(); op {
	case 0x63, 0x69, 0x6b, 0x98, 0x99, 0xa8, 0xa9, 0xc0, 0xc1, 0xc6, 0xc7, 0xd0, 0xd1, 0xd2, 0xd3:
		return true
	case 0xf6, 0xf7:
		return i.extension() < div
	case 0xfe, 0xff:
		return i.extension() < 2 // inc and dec
	default:
		return op < 0x40 || op >= 0x80 && op <= 0x8b || op&0xf0 == 0xb0
	}
}

func (i *inst) isTwoByteArithmetic() bool {
	switch i.op() {
	case 0xa3, 0xab, 0xaf, 0xb3, 0xb6, 0xb7, 0xbb, 0xbc, 0xbd, 0xbe, 0xbf:
		return true
	case 0xba:
		return i.extension() >= 4 // bt and its kin
	}
	return i.isConditional() || i.op()&0xf8 == 0xc8
}
