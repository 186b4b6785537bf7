package emit

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
)

// inlinedCall is a fast path in place of one call.
type inlinedCall struct {
	*fastPath
	call  uint64
	block int32 // the call's
	first label // of the first step; the one before it stands after the call
}

// pathFor returns the fast path that is worth putting in place of a block's call, or nil.
func (a *assembler) pathFor(block int32, callee uint64) *fastPath {
	path, calls := a.paths[callee], 1.0
	if a.plan.EdgeCounts != nil {
		calls = float64(a.inflow[block])
	}
	if path == nil || a.plan.TailWorth == 0 || a.graph.Function.Go != nil ||
		path.saved*calls <= a.plan.TailWorth*max(0, float64(path.size)-amd64.LongJumpLen) {
		return nil
	}
	return path
}

// inline adds the likeliest way through a fast path. The others wait for the end of the fragment.
func (a *assembler) inline(path *fastPath, block int32, call uint64) {
	c := inlinedCall{path, call, block, label(len(a.labels) + 1)}
	a.labels = append(a.labels, make([]int32, 1+len(path.steps))...)
	a.addSteps(&c, 0, path.inLine, afterCall, origin.Inlined)
	a.labels[c.first+afterCall] = int32(len(a.items))
	a.inlined = append(a.inlined, c)
}

// addInlinedAsides ends a fragment with the less likely steps of its inlined calls.
func (a *assembler) addInlinedAsides() {
	for _, c := range a.inlined {
		a.addSteps(&c, c.inLine, len(c.steps), nowhere, origin.InlinedCold)
	}
	a.inlined = a.inlined[:0]
}

func (a *assembler) addSteps(c *inlinedCall, from, to, after int, kind origin.Kind) {
	s := span(kind, c.call)
	pad := func(items int32) {
		if kind == origin.Inlined && a.padsBranches(c.block) {
			a.items = append(a.items, item{kind: branchPadding, span: s, start: items})
		}
	}
	for i := from; i < to; i++ {
		step, next := c.steps[i], i+1
		if next == to {
			next = after
		}
		a.labels[c.first+label(i)] = int32(len(a.items))
		fused := false
		if step.exit != nil {
			a.addReferring(s, amd64.AppendCall(a.bytes, 0), reference{uint32(step.exit.Addr), oldEntry})
		} else {
			for addr, in := range a.program.Instructions(step.block) {
				if in.Flow != isa.Next || in.IsBranchMarker() {
					continue
				}
				if fused = step.block.Ending == lift.Branches && addr+uint64(in.Len) == step.block.Addr+uint64(step.block.Body) && in.Has(isa.Fuses); fused {
					pad(2)
				}
				a.addMoved(s, in, addr)
			}
		}
		if step.aside != nowhere {
			if step.aside == next {
				step.cond, step.onward, step.aside = step.cond.Opposite(), step.aside, step.onward
			}
			if !fused {
				pad(1)
			}
			last := uint32(step.block.Addr) + step.block.Body
			a.items = append(a.items, item{kind: branch, cond: step.cond, span: s, to: c.first + label(step.aside), callee: last})
		}
		if step.onward != next {
			a.items = append(a.items, item{kind: jump, span: s, to: c.first + label(step.onward)})
		}
	}
}

// addMoved adds an old instruction that is no branch.
func (a *assembler) addMoved(s origin.Span, in *isa.Inst, addr uint64) {
	if in.HasRef() {
		to := reference{uint32(in.Target(addr)), oldByte}
		a.fixups = append(a.fixups, itemFixup{int32(len(a.items)), fixup{uint32(in.Ref.At), in.Len - in.Ref.At - 4, to}})
	}
	a.add(s, append(a.bytes, a.program.Image.From(addr)[:in.Len]...))
	a.items[len(a.items)-1].callee = uint32(addr)
}
