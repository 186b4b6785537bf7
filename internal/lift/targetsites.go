package lift

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// TargetSite is an indirect call or tail call before which a counting copy can read the target, and change the flags.
type TargetSite struct {
	Addr  uint64
	Block int32
}

// addTargetSites lists the sites of the reached blocks.
func (x *exporter) addTargetSites() {
	for index := range x.blocks[:len(x.blocks)-len(x.tables)] {
		bl := &x.blocks[index]
		for i := bl.first; bl.reached && i < bl.end; i++ {
			if x.isTargetSite(i) {
				x.graph.TargetSites = append(x.graph.TargetSites, TargetSite{x.instrs[i].addr, bl.number})
			}
		}
	}
}

func (b *builder) isTargetSite(i int32) bool {
	in := &b.instrs[i]
	isTailCall := in.flow == isa.IndirectJump && !in.endsDispatch && !b.mayLandInOriginal(in)
	if in.ownFlow != isa.IndirectCall && !isTailCall {
		return false
	}
	var inst decode.Inst
	b.decodeAgain(&inst, in)
	op := inst.Operation()
	switch {
	case op.Op == isa.Other:
		return false
	case b.function.Go != nil && op.Op != isa.CallReg:
		return false // only a call is sure of room on a goroutine's stack, and the runtime must never see a fault there
	case inst.PCRelative() && b.inGOT(inst.Target(in.addr)):
		return false // its one target is known, or in another module
	}
	reads, _ := b.uses(i)
	return reads&liveFlags == 0
}
