package lift

import "github.com/temper-opt/temper/internal/isa"

// scanNumbers is scanImmediate for code that builds a number from pieces of 16 bits, as the large code model does with
// every address of a fixed-address program.
func (s *scanner) scanNumbers(pt *part) {
	var values [isa.NoReg + 1]uint64
	var known isa.Regs
	for _, in := range s.Instructions(pt.asBlock()) {
		op := in.Operation()
		value := &values[op.Dst]
		switch {
		case op.Op == isa.MoveImm:
			*value = uint64(op.Imm)
			known |= op.Dst.Set()
		case op.Op == isa.MoveKeep && known.Has(op.Dst):
			*value = *value&^(0xffff<<op.Shift) | uint64(op.Imm)<<op.Shift
			s.noteNumber(pt, *value)
		case in.Flow == isa.Next:
			known &^= in.Effects().Writes
		case !in.Flow.Continues():
			known = 0
		}
	}
}

func (s *scanner) noteNumber(pt *part, number uint64) {
	if mayBeAddress(number) && s.inCodeOrAtEnd(number) && !s.isNoGoPointer(number) {
		s.targets.add(number)
		s.pointers.add(number)
		pt.references = append(pt.references, reference{target: uint32(number), mayBeNumber: true})
	}
}
