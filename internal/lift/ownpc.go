package lift

import "github.com/temper-opt/temper/internal/x86"

// skipPCTakers skips the functions that learn their own pc from a callee. The sanitizers do so, and then start a stack
// trace at the frame whose return address lies nearest, which in a copy may be another function's.
func (p *Program) skipPCTakers() {
	const longest = 32 // bytes
	givers := map[uint32]bool{}
	for i := range p.parts {
		if pt := &p.parts[i]; pt.fde != nil && pt.end-pt.start <= longest && givesReturnAddress(p.Image.From(pt.start)) {
			givers[uint32(pt.start)] = true
		}
	}
	for i := 0; i < len(p.parts) && len(givers) > 0; i++ {
		for _, t := range p.parts[i].transfers {
			if t.flow == x86.Call && givers[t.target] {
				p.parts[i].skipFor(LookedUpByPC)
			}
		}
	}
}

// givesReturnAddress reports whether code does nothing but return its return address, with or without a frame pointer.
func givesReturnAddress(code []byte) bool {
	var in x86.Inst
	slot, loaded := x86.At(x86.RSP, 0), false
	for ; in.Decode(code) && in.Flow == x86.Next; code = code[in.Len:] {
		switch op := in.Operation(); {
		case in.IsBranchMarker(), op.Op == x86.Pop && op.Dst == x86.RBP:
		case op.Op == x86.Push && op.Src == x86.RBP:
			slot = x86.At(x86.RSP, 8)
		case op.Op == x86.Move && op.Dst == x86.RBP && op.Src == x86.RSP:
			slot = x86.At(x86.RBP, 8)
		case op.Op == x86.Load64 && op.Dst == x86.RAX && op.Mem == slot:
			loaded = true
		default:
			return false
		}
	}
	return loaded && in.Flow == x86.Return
}
