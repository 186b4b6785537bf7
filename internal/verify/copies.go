package verify

import (
	"bytes"
	"context"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// tableChecker compares a new function's entries in a runtime's tables with its origin's.
type tableChecker interface {
	start(*function) error
	check(*copied) error
	// alikeAfter returns how many bytes after the instruction that was last checked have its entries in both files.
	alikeAfter(*copied) uint64
}

// copyChecker checks the code of one new function after another.
type copyChecker struct {
	*checker
	frames     frameChecker
	goTables   goChecker
	arrows     []arrow
	dispatches []*dispatch
	jumps      []uint64
}

func (c *checker) checkCopies(ctx context.Context) error {
	return c.workers.Each(ctx, len(c.copies), func() func(int) error {
		frames := frameChecker{checker: c, loaded: map[*unwind.FDE]int{}}
		w := copyChecker{checker: c, frames: frames, goTables: goChecker{checker: c}}
		return func(i int) error {
			c.blameCopy(w.check(&c.copies[i]), &c.copies[i])
			return nil
		}
	})
}

func (w *copyChecker) check(f *function) error {
	w.arrows, w.dispatches, w.frames.padRanges = w.arrows[:0], w.dispatches[:0], w.frames.padRanges[:0]
	w.jumps = w.jumps[:0]
	tables := tableChecker(&w.frames)
	if f.goFunc != nil {
		tables = &w.goTables
	}
	if err := tables.start(f); err != nil {
		return err
	}
	count, span, in := 0, w.origins.Find(uint64(f.spans[0].New)), new(copied)
	for addr := uint64(f.spans[0].New); addr < uint64(f.spans[len(f.spans)-1].New); count++ {
		*in, _ = w.newAt(addr, span) // findInstructions has decoded it
		if err := w.checkInstruction(in); err != nil {
			return err
		}
		if err := tables.check(in); err != nil {
			return err
		}
		if in.Flow == isa.Call {
			w.entered.add(in.target())
		} else if in.Flow.Direct() && w.starts.has(in.target()) {
			w.arrows = append(w.arrows, arrow{uint32(in.target()), uint32(addr)})
		}
		if in.Flow == isa.IndirectJump && in.kind == origin.Copied && !in.PCRelative() {
			w.jumps = append(w.jumps, addr)
		}
		passed, length := w.passPlain(in, tables)
		addr, span, count = in.end()+length, in.span, count+passed
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.report.Instructions += count
	w.checker.arrows = append(w.checker.arrows, w.arrows...)
	w.checker.dispatches = append(w.checker.dispatches, w.dispatches...)
	w.checker.jumps = append(w.checker.jumps, w.jumps...)
	w.pads = append(w.pads, w.frames.padRanges...)
	return nil
}

// passPlain returns the number and the length of the plain instructions after in that have their origins' bytes and
// its table entries, and do not end their span. Nothing more is to be shown of them.
func (w *copyChecker) passPlain(in *copied, tables tableChecker) (count int, length uint64) {
	if in.kind != origin.Copied {
		return 0, 0
	}
	left := int(uint64(w.origins.Spans[in.span+1].New) - in.end())
	if left == 0 {
		return 0, 0
	}
	plain, left := w.arch.Plain(), int(min(uint64(left), tables.alikeAfter(in)))
	now, old := w.newFrom(in.end()), w.before.From(in.old+uint64(in.Len))
	at := 0
	for n := plain.Of(now); n > 0 && at+n < left; n = plain.Of(now[at:]) {
		at, count = at+n, count+1
	}
	if !bytes.HasPrefix(old, now[:at]) {
		return 0, 0
	}
	return count, uint64(at)
}

// checkInstruction shows that a new instruction does what its origin does. Jumps and inserted code are checked
// by every way that passes through them, and an inlined call from its start.
func (w *copyChecker) checkInstruction(in *copied) error {
	if in.kind == origin.Inlined && in.addr == uint64(w.origins.Spans[in.span].New) {
		return w.checkInlined(in)
	}
	if in.inserted() || in.kind == origin.Inlined || in.kind == origin.InlinedCold {
		return nil
	}
	inSameSpan := in.end() < uint64(w.origins.Spans[in.span+1].New)
	if inSameSpan && in.kind == origin.Copied && !in.HasRef() && w.origins.Spans[in.span].Depth == 0 && bytes.HasPrefix(w.before.From(in.old), in.bytes) {
		return nil // the same bytes, which mean the same anywhere
	}
	old, ok := w.oldAt(in.old)
	if !ok || w.origins.Spans[in.span].Depth != 0 || in.kind == origin.Copied && in.Len != old.Len {
		return violation(BadInstruction, in.addr, "it differs from its origin")
	}
	goes := func(kind Kind, to, oldTo uint64) error {
		source := uint64(0)
		if old.Flow.IsDirectBranch() {
			source = old.addr
		}
		_, err := w.follow(way{kind: kind, from: in.addr, source: source, to: to, old: oldTo, near: in.span})
		return err
	}
	next := old.end()
	target, direct := w.destination(&old)
	switch {
	case in.Flow == isa.Jump:
		return goes(BadBranch, in.addr, old.addr)
	case in.Flow == isa.Branch && old.Flow == isa.Branch && in.Cond == old.Cond.Opposite():
		next, target = target, next
	case in.Flow == isa.Branch && old.Flow == isa.Branch && in.Cond == old.Cond:
	case in.Flow == isa.Call && old.Flow == isa.IndirectCall && direct:
	case in.kind == origin.Recoded && in.PCRelative() && old.Flow.Direct():
		if !w.skipsStub(&in.instruction, &old) {
			return violation(BadBranch, in.addr, "it goes through another slot than its origin")
		}
	case in.kind == origin.Recoded && !in.Flow.Direct():
		return w.noteDispatch(in, &old)
	case !sameButForDistance(&in.instruction, &old):
		return violation(BadInstruction, in.addr, "it differs from its origin")
	case in.PCRelative() && in.target() != old.target():
		return violation(BadOperand, in.addr, "it names another address than its origin")
	}
	if in.Flow.Direct() {
		if err := goes(BadBranch, in.target(), target); err != nil {
			return err
		}
	}
	if in.Flow == isa.Return || in.Flow == isa.IndirectJump || inSameSpan && in.kind == origin.Copied && next == old.end() {
		return nil
	}
	return goes(BadBranch, in.end(), next)
}

// skipsStub reports whether in goes through the slot that the target of old, a call or jump, only jumps through.
func (c *checker) skipsStub(in, old *instruction) bool {
	stub, ok := c.oldAt(old.target())
	if ok && stub.IsBranchMarker() {
		stub, ok = c.oldAt(stub.end())
	}
	op := in.Operation().Op
	return ok && (op == isa.CallMem && old.Flow == isa.Call || op == isa.JumpMem && old.Flow == isa.Jump) &&
		stub.Operation().Op == isa.JumpMem && stub.PCRelative() && stub.target() == in.target()
}

func sameButForDistance(a, b *instruction) bool {
	from, to := a.Ref.At, a.Ref.At+a.Ref.Kind.Len()
	return a.Len == b.Len && bytes.Equal(a.bytes[:from], b.bytes[:from]) && bytes.Equal(a.bytes[to:], b.bytes[to:])
}

// noteDispatch takes the instructions that stand for one load from a table. What they compute is checked later.
func (w *copyChecker) noteDispatch(in *copied, old *instruction) error {
	if in.addr == uint64(w.origins.Spans[in.span].New) {
		w.dispatches = append(w.dispatches, &dispatch{start: *in, old: old.Operation()})
	}
	if in.end() < uint64(w.origins.Spans[in.span+1].New) || old.Flow == isa.IndirectJump {
		return nil
	}
	_, err := w.follow(way{kind: BadBranch, from: in.addr, to: in.end(), old: old.end(), near: in.span})
	return err
}
