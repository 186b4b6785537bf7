package emit

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/plan"
)

// inlinedCall is a fast path in place of one call.
type inlinedCall struct {
	*plan.FastPath
	call  uint64
	block int32      // the call's
	first plan.Label // of the first step; the label before it stands after the call
}

func (c *inlinedCall) label(step int) plan.Label { return c.first + plan.Label(step) }

// inline adds the likeliest way through a fast path. The other steps wait for the end of the fragment.
func (a *Assembler) inline(path *plan.FastPath, block int32, call uint64) {
	c := inlinedCall{FastPath: path, call: call, block: block, first: plan.Label(len(a.labels) + 1)}
	a.labels = append(a.labels, make([]int32, 1+len(path.Steps))...)
	a.addSteps(&c, origin.Inlined, 0, path.InLine, plan.AfterCall)
	a.labels[c.label(plan.AfterCall)] = a.nextItem()
	a.inlined = append(a.inlined, c)
}

// addInlinedColdSteps ends a fragment with the less likely steps of its inlined calls.
func (a *Assembler) addInlinedColdSteps() {
	for _, c := range a.inlined {
		a.addSteps(&c, origin.InlinedCold, c.InLine, len(c.Steps), plan.NoStep)
	}
	a.inlined = a.inlined[:0]
}

// addSteps adds the steps from first up to end. after is what follows the last of them.
func (a *Assembler) addSteps(c *inlinedCall, kind origin.Kind, first, end, after int) {
	for i := first; i < end; i++ {
		next := i + 1
		if next == end {
			next = after
		}
		a.labels[c.label(i)] = a.nextItem()
		a.addStep(c, span(kind, c.call), c.Steps[i], next)
	}
}

func (a *Assembler) addStep(c *inlinedCall, s origin.Span, step plan.Step, next int) {
	isPadded := false
	if step.Exit != nil {
		a.target.Call(&a.code)
		a.addRuns(s, oldEntry(step.Exit.Addr))
	} else {
		isPadded = a.addStepBody(c, s, step.Block)
	}
	if step.Branch != plan.NoStep {
		if step.Branch == next {
			step.Cond = step.Cond.Opposite()
			step.Onward, step.Branch = step.Branch, step.Onward
		}
		if !isPadded {
			a.padStep(c, s, 1)
		}
		it := jumpIf(step.Cond, s)
		it.inCallee = uint32(step.Block.Addr) + step.Block.Body
		a.addBranch(it, c.label(step.Branch), Reference{})
	}
	if step.Onward != next {
		a.addBranch(jump(s), c.label(step.Onward), Reference{})
	}
}

// addStepBody adds the instructions of a callee's block that compute.
// It reports whether the last fuses with the block's branch, and so has been padded for.
func (a *Assembler) addStepBody(c *inlinedCall, s origin.Span, block *lift.Block) (fuses bool) {
	bodyEnd := block.Addr + uint64(block.Body)
	for addr, in := range a.program.Instructions(block) {
		if in.Flow != isa.Next || in.IsBranchMarker() {
			continue
		}
		fuses = block.Ending == lift.Branches && addr+uint64(in.Len) == bodyEnd && in.Has(isa.Fuses)
		if fuses {
			a.padStep(c, s, 2)
		}
		if in.HasRef() {
			a.noteMoved(in, addr, 0)
		}
		a.addBytes(item{span: s, inCallee: uint32(addr)}, a.program.Image.From(addr)[:in.Len])
	}
	return fuses
}

// padStep pads for a branch on the likeliest way, as the caller's own are padded.
func (a *Assembler) padStep(c *inlinedCall, s origin.Span, items uint8) {
	if s.Kind == origin.Inlined {
		a.keepInWindow(c.block, s, items)
	}
}
