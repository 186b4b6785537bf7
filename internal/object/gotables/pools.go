package gotables

import (
	"bytes"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// CodeEnd returns where a function's instructions end. For AArch64, the assembler may put a pool of constants after
// them, which the tables cover too. Nothing need refer to it, so it is known by what it is not: compiled code ends in a
// jump, a return, or the NOP after a call. A pool also has the line of that last instruction.
func (m *Module) CodeEnd(f *Func) uint64 {
	if !m.arch.HasPages || f.IsAssembly() {
		return f.End
	}
	code := m.img.From(f.Entry)
	if uint64(len(code)) < f.End-f.Entry {
		return f.End
	}
	return m.endBeforePool(f, code[:f.End-f.Entry])
}

func (m *Module) endBeforePool(f *Func, code []byte) uint64 {
	length := uint32(m.arch.PCQuantum)
	end := uint32(len(code))
	for end > 0 && !m.mayEndCode(code[end-length:], f.Entry+uint64(end-length)) {
		end -= length
	}
	if end == 0 || len(bytes.TrimLeft(code[end:], "\x00")) == 0 {
		return f.End
	}
	if lines := m.Rows(f, Line, nil); lines.Find(end-length) != len(lines)-1 {
		return f.End
	}
	return f.Entry + uint64(end)
}

func (m *Module) mayEndCode(code []byte, addr uint64) bool {
	var in decode.Inst
	if !in.Decode(m.arch, code) {
		return false
	}
	if in.Flow == isa.Jump {
		return m.Code.Contains(in.Target(addr))
	}
	return in.Flow == isa.Return || in.Flow == isa.IndirectJump || in.IsNop()
}
