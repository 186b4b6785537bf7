package arm64

import "github.com/temper-opt/temper/internal/isa"

// Signature returns an instruction as it compares across builds.
func Signature(in *isa.Inst, _ func(int64) bool) isa.Signature {
	w := wordOf(in)
	if in.HasRef() {
		w &= 0x9e00001e
	}
	opcode := uint32(w >> 21)
	return isa.Signature{Exact: [2]uint64{uint64(w)}, Operand: uint64(opcode), Opcode: opcode, Incidental: w.isMove()}
}
