package verify

import (
	"cmp"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
)

// Origin maps of versions 2 and 3 may have calls that were inlined without a frame. This file checks those.

// inlinedPair is a place in the code that stands for a call, and the place in the callee that it must match.
type inlinedPair struct{ now, old uint64 }

// checkFrameless walks the code that stands for a call side by side with the callee. On every path they must do the
// same, without the registers that the call itself would have set. Where the callee returns, the new code must have
// come to its end, unless it has called the rest of the callee. No transfer leads to what the walk does not reach.
func (c *checker) checkFrameless(first *newInstruction) error {
	call, _ := c.oldAt(first.old)
	callee, known := c.destination(&call)
	if !known || !call.Flow.IsCall() || c.isGoCode(call.addr) {
		return errWrongInlined(first)
	}
	c.mutex.Lock()
	c.report.Inlined++
	c.mutex.Unlock()
	end := c.spanEnd(first)
	seen := map[inlinedPair]bool{}
	for work := []inlinedPair{{first.addr, callee}}; len(work) > 0; work = work[1:] {
		in, inside := c.skipInlinedJumps(work[0].now, first)
		old, decoded := c.oldAt(c.skipJumps(work[0].old))
		if seen[inlinedPair{in.addr, old.addr}] {
			continue
		}
		seen[inlinedPair{in.addr, old.addr}] = true
		recorded, _ := c.origins.InCallee(in.addr)
		bothBranch := in.Flow == isa.Branch && old.Flow == isa.Branch
		switch {
		case inside && in.Flow == isa.Call:
			_, err := c.follow(transfer{kind: BadBranch, from: in.addr, to: in.target(), old: work[0].old})
			if back, _ := c.skipInlinedJumps(in.end(), first); err != nil || back.addr != end {
				return cmp.Or(err, errWrongInlined(first))
			}
		case !decoded:
			return errWrongInlined(first)
		case old.IsBranchMarker():
			work = append(work, inlinedPair{in.addr, old.end()})
		case in.addr == end && old.Has(isa.PlainReturn):
		case !inside:
			return errWrongInlined(first)
		case recorded != old.addr:
			const detail = "the origin map does not say which of the callee's instructions it is"
			return violation(BadInstruction, in.addr, detail)
		case bothBranch && in.Cond == old.Cond:
			work = append(work, inlinedPair{in.target(), old.target()}, inlinedPair{in.end(), old.end()})
		case bothBranch && in.Cond == old.Cond.Opposite():
			work = append(work, inlinedPair{in.target(), old.end()}, inlinedPair{in.end(), old.target()})
		case !old.Has(isa.CannotFault):
			const detail = "it is inlined and may crash, and the report would lack its function"
			return violation(BadInstruction, in.addr, detail)
		case c.doesSameInline(&in.instruction, &old):
			work = append(work, inlinedPair{in.end(), old.end()})
		default:
			return errWrongInlined(first)
		}
	}
	_, err := c.follow(transfer{kind: BadBranch, from: first.addr, to: end, old: call.end(), near: first.span})
	return err
}

func errWrongInlined(first *newInstruction) error {
	return violation(BadInstruction, first.addr, "it does not do what the function that it replaces does")
}

// doesSameInline reports whether an instruction does in the caller what old does in the callee.
func (c *checker) doesSameInline(in, old *instruction) bool {
	if in.Flow != isa.Next || !c.sameButForDistance(in, old) || in.HasRef() && in.target() != old.target() {
		return false
	}
	effects := in.Effects()
	return (effects.Reads|effects.Writes)&c.rules.SetByCall() == 0
}

// skipInlinedJumps passes the jumps and padding of an inlined call, and reports whether what it comes to is still part
// of it. In a cycle of jumps, that is a jump.
func (c *checker) skipInlinedJumps(addr uint64, first *newInstruction) (in newInstruction, inside bool) {
	const maxJumps = 256 // more than a fast path has bytes
	for range maxJumps {
		in, inside = c.newAt(addr, first.span)
		in.addr = addr
		sameCall := in.span == first.span || in.kind == origin.InlinedCold && in.old == first.old
		inside = inside && sameCall && in.depth == 0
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
