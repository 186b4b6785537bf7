package lift

import (
	"github.com/temper-opt/temper/internal/isa"
)

// skipOwnPCReaders skips the functions that learn their own pc from a callee. The sanitizers do so, and then
// start a stack trace at the frame whose return address lies nearest, which in a copy may be another function's.
func (p *Program) skipOwnPCReaders() {
	thunks := map[uint32]bool{}
	for i := range p.parts {
		pt := &p.parts[i]
		if pt.fde != nil && p.Arch.Idioms.ReturnsCallersPC(p.Image.From(pt.start), pt.end-pt.start) {
			thunks[uint32(pt.start)] = true
		}
	}
	for i := 0; i < len(p.parts) && len(thunks) > 0; i++ {
		for _, t := range p.parts[i].transfers {
			if t.flow == isa.Call && thunks[t.target] {
				p.parts[i].skipFor(LookedUpByPC)
			}
		}
	}
}
