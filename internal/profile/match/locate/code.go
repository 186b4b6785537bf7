package locate

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/lift"
)

// Decode returns the instruction at addr. Where there is none it returns a trap of no length.
func Decode(p *lift.Program, addr uint64) decode.Inst {
	var in decode.Inst
	if addr == Elsewhere || !in.Decode(p.Arch, p.Image.From(addr)) {
		return decode.Inst{Inst: isa.Inst{Flow: isa.Trap}}
	}
	return in
}

// IsCall reports whether the instruction at addr is a call, direct or not.
func IsCall(p *lift.Program, addr uint64) bool {
	return Decode(p, addr).Flow.IsCall()
}

// IsIndirect reports whether the instruction at addr is an indirect call or jump.
func IsIndirect(p *lift.Program, addr uint64) bool {
	flow := Decode(p, addr).Flow
	return flow == isa.IndirectCall || flow == isa.IndirectJump
}

// IsJumpPair reports whether addr has a conditional jump and then an unconditional one, which both stay in their part.
// BOLT takes the two for the end of one block, unless a branch leads to the second.
func IsJumpPair(p *lift.Program, addr uint64) bool {
	first := Decode(p, addr)
	next := addr + uint64(first.Len)
	second := Decode(p, next)
	if !first.Flow.IsConditional() || second.Flow != isa.Jump {
		return false
	}
	part := p.PartStart(addr)
	return p.PartStart(first.Target(addr)) == part && p.PartStart(second.Target(next)) == part
}

// JumpsBetween returns the jumps on the way from one address to another, and reports whether nothing but they and
// padding lie between the two.
func JumpsBetween(p *lift.Program, from, to uint64) (jumps []Pair, ok bool) {
	jumps, end := skipJumps(p, from, to)
	if end != to {
		return nil, false
	}
	return jumps, true
}

// skipJumps follows jumps, padding and branch markers until it comes to other code, or to the address to.
func skipJumps(p *lift.Program, from, to uint64) (jumps []Pair, end uint64) {
	const maxJumps = 16 // ends the walk round an empty loop
	for from != to {
		switch in := Decode(p, from); {
		case in.Flow == isa.Jump && len(jumps) < maxJumps:
			jumps = append(jumps, Pair{from, in.Target(from)})
			from = in.Target(from)
		case in.Len > 0 && (in.IsNop() || in.IsBranchMarker()):
			from += uint64(in.Len)
		default:
			return jumps, from
		}
	}
	return jumps, from
}

// CanRun reports whether the code can make a straight run. Processors lose and repeat records,
// and then what lies between two of them is no run at all.
func CanRun(p *lift.Program, run Pair) bool {
	part := p.PartStart(run.From)
	return part != 0 && part == p.PartStart(run.To) && runsThrough(p.Arch, p.Image.From(run.From), run.To-run.From)
}

// runsThrough reports whether control can pass from the start of code to an instruction at that distance.
func runsThrough(arch *isa.Arch, code []byte, distance uint64) bool {
	var in decode.Inst
	at := uint64(0)
	for ; at < distance; at += uint64(in.Len) {
		if !in.Decode(arch, code[at:]) || in.Flow == isa.Jump || in.Flow == isa.IndirectJump || in.Flow == isa.Return {
			return false
		}
	}
	return at == distance
}
