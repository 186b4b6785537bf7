package report

import (
	"cmp"
	"fmt"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// disassemble returns the length and the text of the instruction at the start of code, which stands at addr.
// name spells the target of a branch.
func disassemble(arch *isa.Arch, code []byte, addr uint64, name func(target uint64) string) (int, string) {
	var in decode.Inst
	if !in.Decode(arch, code) {
		size := min(int(arch.PCQuantum), len(code))
		return size, asBytes(code[:size])
	}
	return int(in.Len), cmp.Or(in.Text(code, addr, name), asBytes(code[:in.Len]))
}

func asBytes(code []byte) string { return fmt.Sprintf(".byte  % x", code) }
