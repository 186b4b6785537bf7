package verify

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/object/origin"
)

// settle returns the first instruction from an old address on that does anything.
func (c *checker) settle(addr uint64) uint64 {
	for range fewSteps {
		next, idle := c.passIdle(addr)
		if !idle {
			return addr
		}
		addr = next
	}
	return c.oldChains.of(addr, func(addr uint64) (next, end uint64, last bool) {
		next, idle := c.passIdle(addr)
		return next, addr, !idle
	})
}

// passIdle returns where an old instruction leads, if it is only padding or a jump.
func (c *checker) passIdle(addr uint64) (next uint64, idle bool) {
	in, ok := c.oldAt(addr)
	switch {
	case !ok:
		return 0, false
	case in.IsNop():
		return in.end(), true
	case in.Flow == isa.Jump, in.Flow == isa.IndirectJump:
		return c.destination(&in)
	}
	return 0, false
}

// way is a transfer of control in the output that must do what one in the original does.
type way struct {
	kind   Kind   // what is wrong if it does not
	from   uint64 // the address to blame
	source uint64 // the old branch that it stands for, which inserted code may give as its origin
	to     uint64 // in the output
	old    uint64 // in the original
	near   int    // a guess at the span of to
	// restore is told of each register that inserted code sets. It is nil where none may be.
	restore func(isa.Reg, value) bool
}

// follow shows that a way leads to the same work in both files, and returns where it arrives in the output.
func (c *checker) follow(w way) (arrival uint64, err error) {
	addr := w.to
	for range fewSteps {
		next, arrived, err := c.advance(addr, &w)
		if err != nil || arrived {
			return next, err
		}
		addr = next
	}
	return c.followFar(addr, &w)
}

// farLink is a place in a long chain of new jumps, and the old work that the chain must lead to.
type farLink struct{ addr, work uint64 }

// followFar follows the rest of a long way, which has left behind the code that was inserted for its own branch.
func (c *checker) followFar(addr uint64, w *way) (arrival uint64, err error) {
	const astray = spinning - 1
	work := c.settle(w.old)
	arrival = c.newChains.of(farLink{addr, work}, func(link farLink) (farLink, uint64, bool) {
		next, arrived, err := c.advance(link.addr, &way{old: work})
		if err != nil {
			return link, astray, true
		}
		return farLink{next, work}, next, arrived
	})
	switch {
	case arrival == astray:
		return 0, violation(w.kind, w.from, "it leads to a long chain of jumps that goes wrong")
	case arrival == spinning && work != spinning:
		return 0, violation(w.kind, w.from, "it leads to an endless loop")
	}
	return arrival, nil
}

// advance passes the jump, padding or inserted code at addr, or finds that the way has arrived there.
func (c *checker) advance(addr uint64, w *way) (next uint64, arrived bool, err error) {
	// Most ways arrive at the very instruction that they should, and then nothing needs to be settled.
	differs := func(old uint64) bool { return old != w.old && c.settle(old) != c.settle(w.old) }
	wrong := func(detail string) (uint64, bool, error) { return 0, false, violation(w.kind, w.from, detail) }
	if addr < c.oldEnd {
		if c.insidePatch(addr) || differs(addr) {
			return wrong("it leads to the wrong place in the original")
		}
		return addr, true, nil
	}
	if !c.starts.has(addr) {
		return wrong("it leads to no instruction")
	}
	var in copied
	c.claimAt(&in, addr, w.near)
	if (in.old != w.source || !in.inserted()) && differs(in.old) {
		return wrong("it leads to the copy of another instruction")
	}
	w.near = in.span
	code := c.newFrom(addr)
	if in.kind == origin.Copied && c.arch.Plain().Of(code) > 0 {
		return addr, true, nil // it is no jump and no padding
	}
	in.decode(c.arch, code, addr) // findInstructions has seen that it does
	startsSpan := addr == uint64(c.origins.Spans[in.span].New)
	switch {
	case in.kind == origin.InlinedCold, in.kind != origin.Copied && !in.inserted() && !startsSpan:
		return wrong("it leads inside what stands for one instruction")
	case in.kind == origin.Inlined:
		return addr, true, nil
	case in.Flow == isa.Jump:
		return in.target(), false, nil
	case in.IsNop(), in.inserted() && in.IsBranchMarker():
		return in.end(), false, nil
	case !in.inserted(), c.isGuard(&in):
		if in.inserted() && differs(in.old) {
			return wrong("it leads to the copy of another instruction")
		}
		return addr, true, nil
	}
	next, err = c.passInserted(&in, w)
	return next, false, err
}

// patchAround returns the patch that addr lies inside, past its first byte, or zero.
func (c *checker) patchAround(addr uint64) uint64 {
	if i, _ := slices.BinarySearch(c.patches, addr); i > 0 && addr < c.patches[i-1]+amd64.LongJumpLen {
		return c.patches[i-1]
	}
	return 0
}

func (c *checker) insidePatch(addr uint64) bool { return c.patchAround(addr) != 0 }

// passInserted shows that the inserted code at in leaves no trace in the program's state, and returns its end.
func (c *checker) passInserted(in *copied, w *way) (uint64, error) {
	switch op := in.Operation(); {
	case op.Op == isa.Increment:
		if !c.isCounter(in) || c.origins.Spans[in.span].Depth != 0 {
			return 0, violation(BadCounter, in.addr, "it adds to something else")
		}
		if c.flagsLive(w.old, c.origins.Spans[in.span].Described()) {
			return 0, violation(BadCounter, in.addr, "it changes flags that are read later")
		}
		return in.end(), nil
	case op.Op == isa.LoadAddress && op.Dst == amd64.RSP, op.Op == isa.Push:
		return c.passSavingCounter(in)
	case w.restore == nil:
	case op.Op == isa.MoveImm && w.restore(op.Dst, c.number(uint64(op.Imm))),
		op.Op == isa.LoadAddress && in.PCRelative() && w.restore(op.Dst, c.address(in.target())):
		return in.end(), nil
	}
	return 0, violation(BadInstruction, in.addr, "it was inserted, and does more than it may")
}

func (c *checker) isCounter(in *copied) bool {
	return c.counters != nil && in.PCRelative() && c.counters.Contains(in.target()) && c.counters.Contains(in.target()+7)
}

// passSavingCounter checks the counter that keeps the flags, which borrows a register and saves it below the red zone.
// Go code has none, and no room for one.
func (c *checker) passSavingCounter(first *copied) (uint64, error) {
	const redZone = 128
	push, inGo := *first, c.oldGo != nil && c.oldGo.Find(first.old) != nil
	if !inGo {
		push, _ = c.newAt(first.end(), first.span)
	}
	r, none := push.Operation().Src, isa.At(isa.NoReg, 0)
	steps := []isa.Operation{
		{Op: isa.LoadAddress, Dst: amd64.RSP, Src: isa.NoReg, Mem: isa.At(amd64.RSP, -redZone)},
		{Op: isa.Push, Dst: isa.NoReg, Src: r, Mem: none},
		{Op: isa.Load64, Dst: r, Src: isa.NoReg},
		{Op: isa.LoadAddress, Dst: r, Src: isa.NoReg, Mem: isa.At(r, 1)},
		{Op: isa.Store64, Dst: isa.NoReg, Src: r},
		{Op: isa.Pop, Dst: r, Src: isa.NoReg, Mem: none},
		{Op: isa.LoadAddress, Dst: amd64.RSP, Src: isa.NoReg, Mem: isa.At(amd64.RSP, redZone)},
	}
	if inGo {
		steps = steps[1 : len(steps)-1]
	}
	addr, depth := first.addr, 0
	for _, want := range steps {
		in, ok := c.newAt(addr, first.span)
		op := in.Operation()
		if ok && c.isCounter(&in) {
			op.Mem = isa.Memory{}
		}
		if !ok || op != want || r == amd64.RSP || in.kind != first.kind || in.old != first.old || int(c.origins.Spans[in.span].Depth) != depth {
			return 0, violation(BadCounter, addr, "it does not keep the program's state")
		}
		switch {
		case op.Op == isa.Push:
			depth += 8
		case op.Op == isa.Pop:
			depth -= 8
		case op.Dst == amd64.RSP:
			depth -= int(op.Mem.Disp)
		}
		addr = in.end()
	}
	return addr, nil
}

// isGuard reports whether an instruction is the check of an index, which checkDispatches sees to.
func (c *checker) isGuard(in *copied) bool {
	if in.kind != origin.Inserted || in.Operation().Op != isa.CompareImm {
		return false
	}
	branch, ok := c.newAt(in.end(), in.span)
	if !ok || branch.Flow != isa.Branch || branch.span != in.span {
		return false
	}
	load, ok := c.newAt(branch.end(), in.span)
	return ok && load.kind == origin.Recoded && load.old == in.old && !load.Flow.Direct()
}
