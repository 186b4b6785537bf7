package verify

import (
	"bytes"
	"context"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/unwind"
	"github.com/temper-opt/temper/internal/verify/machine"
)

// tableChecker compares a new function's entries in a runtime's tables with its origin's.
type tableChecker interface {
	start(*function) error
	check(*newInstruction) error
	// matchingAfter returns how many bytes after the instruction that was last checked have its entries in both files.
	matchingAfter(*newInstruction) uint64
}

// controlFlow is how control moves within the new code, other than from one instruction to the next.
type controlFlow struct {
	edges         []edge
	pads          []padRange
	dispatches    []*dispatch
	sums          []uint64 // the recoded instructions that add an entry of a private table
	indirectJumps []uint64 // those that are copied as they are
	openings      []frameOpening
	promotions    []promotion
}

// edge is a direct jump or branch within the new code.
type edge struct{ to, from uint32 }

func (f *controlFlow) reset() {
	f.edges = f.edges[:0]
	f.pads = f.pads[:0]
	f.dispatches = f.dispatches[:0]
	f.sums = f.sums[:0]
	f.indirectJumps = f.indirectJumps[:0]
	f.openings = f.openings[:0]
	f.promotions = f.promotions[:0]
}

func (f *controlFlow) add(more *controlFlow) {
	f.edges = append(f.edges, more.edges...)
	f.pads = append(f.pads, more.pads...)
	f.dispatches = append(f.dispatches, more.dispatches...)
	f.sums = append(f.sums, more.sums...)
	f.indirectJumps = append(f.indirectJumps, more.indirectJumps...)
	f.openings = append(f.openings, more.openings...)
	f.promotions = append(f.promotions, more.promotions...)
}

// copyChecker checks the code of one new function after another.
type copyChecker struct {
	*checker
	frames   frameChecker
	goTables goChecker
	found    controlFlow    // in the present function
	in       newInstruction // kept here, since a pointer to it goes through an interface
}

func (c *checker) checkCopies(ctx context.Context) error {
	return c.workers.Each(ctx, len(c.copies), func() func(int) error {
		w := &copyChecker{checker: c, goTables: goChecker{checker: c}}
		w.frames = frameChecker{checker: c, loaded: map[*unwind.FDE]int{}, found: &w.found}
		return func(i int) error {
			c.blameCopy(w.check(&c.copies[i]), &c.copies[i])
			return nil
		}
	})
}

func (w *copyChecker) check(f *function) error {
	w.found.reset()
	tables := tableChecker(&w.frames)
	if f.goFunc != nil {
		tables = &w.goTables
	}
	if err := tables.start(f); err != nil {
		return err
	}
	addr, end := uint64(f.spans[0].New), uint64(f.spans[len(f.spans)-1].New)
	in := &w.in
	count := 0
	for addr < end {
		if !w.readNew(in, addr, in.span) {
			return violation(BadInstruction, addr, "it does not decode within its span")
		}
		if err := w.checkInstruction(in, f); err != nil {
			return err
		}
		if err := tables.check(in); err != nil {
			return err
		}
		w.noteFlow(in)
		passed, length := w.passPlain(in, tables)
		addr = in.end() + length
		count += 1 + passed
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.report.Instructions += count
	w.newFlow.add(&w.found)
	return nil
}

func (w *copyChecker) noteFlow(in *newInstruction) {
	switch {
	case in.Flow == isa.Call:
		w.entered.add(in.target())
	case in.Flow.Direct() && w.starts.has(in.target()):
		w.found.edges = append(w.found.edges, edge{to: uint32(in.target()), from: uint32(in.addr)})
	case in.Flow == isa.IndirectJump && in.kind == origin.Copied && !in.PCRelative():
		w.found.indirectJumps = append(w.found.indirectJumps, in.addr)
	}
}

// passPlain returns the number and the length of the plain instructions after in that have their origins' bytes and
// its table entries, and do not end their span. Nothing more is to be shown of them.
func (w *copyChecker) passPlain(in *newInstruction, tables tableChecker) (count int, length uint64) {
	if in.kind != origin.Copied || in.end() == w.spanEnd(in) {
		return 0, 0
	}
	left := int(min(w.spanEnd(in)-in.end(), tables.matchingAfter(in)))
	now := w.newFrom(in.end())
	at := 0
	for n := w.plain.Of(now); n > 0 && at+n < left; n = w.plain.Of(now[at:]) {
		at += n
		count++
	}
	if at == 0 || !bytes.HasPrefix(w.before.From(in.old+uint64(in.Len)), now[:at]) {
		return 0, 0
	}
	return count, uint64(at)
}

// checkInstruction shows that a new instruction does what its origin does. Jumps and inserted code are checked
// by every transfer that passes through them, and a call that was inlined without a frame from its start.
func (w *copyChecker) checkInstruction(in *newInstruction, piece *function) error {
	if in.context != origin.NoContext {
		if err := w.checkInContext(in, piece); err != nil {
			return err
		}
	}
	if replacesCall(in.kind) {
		return w.checkCallPart(in)
	}
	if in.kind == origin.Inlined && w.startsSpan(in) {
		return w.checkFrameless(in)
	}
	if in.kind == origin.Inserted {
		return w.checkIfSelector(in)
	}
	if in.inserted() || in.kind == origin.Inlined || in.kind == origin.InlinedCold {
		return nil
	}
	runsIntoCopy := in.kind == origin.Copied && in.end() < w.spanEnd(in) // of the next old instruction
	oldCode := w.before.From(in.old)
	if runsIntoCopy && !in.HasRef() && in.depth == 0 && bytes.HasPrefix(oldCode, in.bytes) {
		return nil // the same bytes, which mean the same anywhere
	}
	var old instruction
	if !old.decode(w.arch, oldCode, in.old) || in.depth != 0 || in.kind == origin.Copied && in.Len != old.Len {
		return violation(BadInstruction, in.addr, "it differs from its origin")
	}
	next := old.end()
	target, direct := w.destination(&old)
	switch {
	case in.Flow == isa.Jump:
		return w.checkSuccessor(in, &old, in.addr, old.addr)
	case in.Flow == isa.Branch && old.Flow == isa.Branch && in.Cond == old.Cond.Opposite():
		next, target = target, next
	case in.Flow == isa.Branch && old.Flow == isa.Branch && in.Cond == old.Cond:
	case in.Flow == isa.Call && old.Flow == isa.IndirectCall && direct:
	case in.kind == origin.Recoded && in.PCRelative() && old.Flow.Direct():
		if !w.skipsStub(&in.instruction, &old) {
			return violation(BadBranch, in.addr, "it goes through another slot than its origin")
		}
	case in.kind == origin.Recoded && in.Operation().Op == isa.Pop && in.Operation() == old.Operation():
	case in.kind == origin.Recoded && in.Flow == isa.Next && old.Flow == isa.Next && old.PCRelative():
		return w.checkLongForm(in, &old)
	case in.kind == origin.Recoded && in.Flow == isa.Next && old.Operation().Op == isa.LoadAddress:
		if err := w.noteSum(in); err != nil {
			return err
		}
	case in.kind == origin.Recoded && !in.Flow.Direct():
		return w.noteDispatch(in, &old)
	case !w.sameButForDistance(&in.instruction, &old):
		return violation(BadInstruction, in.addr, "it differs from its origin")
	case in.PCRelative() && in.target() != old.target():
		return violation(BadOperand, in.addr, "it names another address than its origin")
	}
	if in.Flow.Direct() {
		if err := w.checkTarget(in, &old, target); err != nil {
			return err
		}
	}
	if in.Flow == isa.Return || in.Flow == isa.IndirectJump || runsIntoCopy && next == old.end() {
		return nil
	}
	return w.checkSuccessor(in, &old, in.end(), next)
}

// checkTarget checks the target of a direct call or branch. A callee returns by itself, so it has no context.
func (c *checker) checkTarget(in *newInstruction, old *instruction, oldTarget uint64) error {
	if in.Flow != isa.Call {
		return c.checkSuccessor(in, old, in.target(), oldTarget)
	}
	_, err := c.follow(transfer{kind: BadBranch, from: in.addr, to: in.target(), old: oldTarget, near: in.span})
	return err
}

// checkSuccessor shows that where in goes on to is equivalent to where its origin, old, does.
func (c *checker) checkSuccessor(in *newInstruction, old *instruction, to, oldTo uint64) error {
	t := transfer{kind: BadBranch, from: in.addr, to: to, old: oldTo, near: in.span}
	t.context, t.mayOmitMarker = in.context, in.context != origin.NoContext
	if old.Flow.IsDirectBranch() {
		t.source = old.addr
	}
	t.isIndirect = old.Flow.IsCall() && c.mayReturnByJump(old)
	_, err := c.follow(t)
	return err
}

// checkLongForm checks one of the instructions that stand for a pc-relative one. The first answers for all.
func (c *checker) checkLongForm(in *newInstruction, old *instruction) error {
	site := machine.Site{Inst: old.Inst, Addr: old.addr}
	if c.startsSpan(in) && !c.rules.IsLongForm(c.restOfSpan(in), in.addr, site) {
		return violation(BadOperand, in.addr, "it is no longer form of its origin")
	}
	if in.end() < c.spanEnd(in) {
		return nil
	}
	return c.checkSuccessor(in, old, in.end(), old.end())
}

// skipsStub reports whether in goes through the slot that the target of old, a call or jump, only jumps through.
func (c *checker) skipsStub(in, old *instruction) bool {
	op := in.Operation().Op
	sameKind := op == isa.CallMem && old.Flow == isa.Call || op == isa.JumpMem && old.Flow == isa.Jump
	stub, ok := c.stubBehind(old)
	return ok && sameKind && stub.target() == in.target()
}

// stubBehind returns the jump through a slot that a direct call or jump leads straight to.
func (c *checker) stubBehind(in *instruction) (jump instruction, ok bool) {
	if !in.Flow.Direct() {
		return jump, false
	}
	jump, ok = c.oldAt(in.target())
	if ok && jump.IsBranchMarker() {
		jump, ok = c.oldAt(jump.end())
	}
	return jump, ok && jump.PCRelative() && jump.Operation().Op == isa.JumpMem
}

const noDispatchPart = "it is no instruction that a dispatch needs"

// noteSum takes the instruction that adds a private table's entry to an address. What it computes is checked later.
func (w *copyChecker) noteSum(in *newInstruction) error {
	if !w.startsSpan(in) || in.end() != w.spanEnd(in) || !w.rules.MayDispatch(in.bytes) {
		return violation(BadTable, in.addr, noDispatchPart)
	}
	w.found.sums = append(w.found.sums, in.addr)
	return nil
}

// noteDispatch takes the instructions that stand for one load from a table. What they compute is checked later.
func (w *copyChecker) noteDispatch(in *newInstruction, old *instruction) error {
	if in.context != origin.NoContext {
		return violation(BadFrame, in.addr, "inlined code reads a jump table")
	}
	if in.Flow != isa.Next && in.Flow != isa.IndirectJump || !w.rules.MayDispatch(in.bytes) {
		return violation(BadTable, in.addr, noDispatchPart)
	}
	if w.startsSpan(in) {
		w.found.dispatches = append(w.found.dispatches, &dispatch{start: *in, old: old.Operation()})
	}
	if in.end() < w.spanEnd(in) || old.Flow == isa.IndirectJump {
		return nil
	}
	_, err := w.follow(transfer{kind: BadBranch, from: in.addr, to: in.end(), old: old.end(), near: in.span})
	return err
}
