package lift

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
)

// skipPCTakers skips the functions that learn their own pc from a callee. The sanitizers do so, and then start a stack
// trace at the frame whose return address lies nearest, which in a copy may be another function's.
func (p *Program) skipPCTakers() {
	const longest = 32 // bytes
	givers := map[uint32]bool{}
	for i := range p.parts {
		if pt := &p.parts[i]; pt.fde != nil && pt.end-pt.start <= longest && p.givesReturnAddress(p.Image.From(pt.start)) {
			givers[uint32(pt.start)] = true
		}
	}
	for i := 0; i < len(p.parts) && len(givers) > 0; i++ {
		for _, t := range p.parts[i].transfers {
			if t.flow == isa.Call && givers[t.target] {
				p.parts[i].skipFor(LookedUpByPC)
			}
		}
	}
}

// givesReturnAddress reports whether code does nothing but return its return address, with or without a frame pointer.
func (p *Program) givesReturnAddress(code []byte) bool {
	var in isa.Inst
	slot, loaded := isa.At(amd64.RSP, 0), false
	for ; in.Decode(p.Arch, code) && in.Flow == isa.Next; code = code[in.Len:] {
		switch op := in.Operation(); {
		case in.IsBranchMarker(), op.Op == isa.Pop && op.Dst == amd64.RBP:
		case op.Op == isa.Push && op.Src == amd64.RBP:
			slot = isa.At(amd64.RSP, 8)
		case op.Op == isa.Move && op.Dst == amd64.RBP && op.Src == amd64.RSP:
			slot = isa.At(amd64.RBP, 8)
		case op.Op == isa.Load64 && op.Dst == amd64.RAX && op.Mem == slot:
			loaded = true
		default:
			return false
		}
	}
	return loaded && in.Flow == isa.Return
}
