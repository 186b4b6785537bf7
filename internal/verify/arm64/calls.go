package arm64

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/verify/machine"
)

// No inlined or promoted call is known, so a file that has one fails.

func (*rules) ReadOpening([]byte, uint64, bool) (machine.Opening, bool) {
	return machine.Opening{}, false
}

func (*rules) ReadClosing(decode.Inst) (scratch isa.Reg, ok bool) { return isa.NoReg, false }

func (*rules) ReadThunk(decode.Inst) (depth int32, ok bool) { return 0, false }

func (*rules) MoveStack(*machine.Stack, decode.Inst) (use machine.StackUse, ok bool) {
	return machine.NamesNeither, false
}

func (*rules) ReadTargetTest([]byte, uint64, decode.Inst, uint64, bool) (machine.TargetTest, bool) {
	return machine.TargetTest{}, false
}
