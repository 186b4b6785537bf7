package verify

import (
	"cmp"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/object/origin"
)

// checkInlined walks the code that stands for a call side by side with the callee. On every path they must do the
// same, without the stack pointer, which differs by the return address. Where the callee returns, the new code must
// have come to its end, unless it has called the rest of the callee. What the walk does not reach, no way leads to.
func (c *checker) checkInlined(first *copied) error {
	wrong := violation(BadInstruction, first.addr, "it does not do what the function that it replaces does")
	call, _ := c.oldAt(first.old)
	callee, known := c.destination(&call)
	if !known || !call.Flow.IsCall() || c.oldGo != nil && c.oldGo.Find(call.addr) != nil {
		return wrong
	}
	end := uint64(c.origins.Spans[first.span+1].New)
	type pair struct{ now, old uint64 }
	seen := map[pair]bool{}
	for work := []pair{{first.addr, callee}}; len(work) > 0; work = work[1:] {
		in, inside := c.workFrom(work[0].now, first)
		old, decoded := c.oldAt(c.settle(work[0].old))
		if seen[pair{in.addr, old.addr}] {
			continue
		}
		seen[pair{in.addr, old.addr}] = true
		effects := in.Effects()
		recorded, _ := c.origins.InCallee(in.addr)
		switch branches := in.Flow == isa.Branch && old.Flow == isa.Branch; {
		case inside && in.Flow == isa.Call:
			_, err := c.follow(way{kind: BadBranch, from: in.addr, to: in.target(), old: work[0].old})
			if back, _ := c.workFrom(in.end(), first); err != nil || back.addr != end {
				return cmp.Or(err, wrong)
			}
		case !decoded:
			return wrong
		case old.IsBranchMarker():
			work = append(work, pair{in.addr, old.end()})
		case in.addr == end && old.Has(isa.PlainReturn):
		case !inside:
			return wrong
		case recorded != old.addr:
			return violation(BadInstruction, in.addr, "the origin map does not say which of the callee's instructions it is")
		case branches && in.Cond == old.Cond:
			work = append(work, pair{in.target(), old.target()}, pair{in.end(), old.end()})
		case branches && in.Cond == old.Cond.Opposite():
			work = append(work, pair{in.target(), old.end()}, pair{in.end(), old.target()})
		case !old.Has(isa.CannotFault):
			return violation(BadInstruction, in.addr, "it is inlined and may crash, and the report would lack its function")
		case in.Flow == isa.Next && sameButForDistance(&in.instruction, &old) && (!in.HasRef() || in.target() == old.target()) &&
			!(effects.Reads | effects.Writes).Has(amd64.RSP):
			work = append(work, pair{in.end(), old.end()})
		default:
			return wrong
		}
	}
	_, err := c.follow(way{kind: BadBranch, from: first.addr, to: end, old: call.end(), near: first.span})
	return err
}

// workFrom passes the jumps and padding of an inlined call, and reports whether what it comes to is still part of it.
// In a ring of jumps, that is a jump.
func (c *checker) workFrom(addr uint64, first *copied) (in copied, inside bool) {
	const maxJumps = 256 // more than a fast path has bytes
	for range maxJumps {
		in, inside = c.newAt(addr, first.span)
		in.addr = addr
		inside = inside && (in.span == first.span || in.kind == origin.InlinedCold && in.old == first.old) && c.origins.Spans[in.span].Depth == 0
		switch {
		case inside && in.Flow == isa.Jump:
			addr = in.target()
		case inside && in.IsNop():
			addr = in.end()
		default:
			return in, inside
		}
	}
	return in, inside
}
