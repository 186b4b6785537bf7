package verify

import (
	"slices"

	"github.com/temper-opt/temper/internal/origin"
	"github.com/temper-opt/temper/internal/x86"
)

const (
	// maxJumps is more jumps in a row than any program makes, unless it spins in an empty loop.
	maxJumps = 256
	spinning = ^uint64(0)
)

// settle returns the first instruction from an old address on that does anything.
func (c *checker) settle(addr uint64) uint64 {
	for jumps := 0; jumps < maxJumps; {
		in, ok := c.oldAt(addr)
		if !ok {
			return addr
		}
		if in.IsNop() {
			addr = in.end()
			continue
		}
		target, known := c.destination(&in)
		if !known || in.Flow != x86.Jump && in.Flow != x86.IndirectJump {
			return addr
		}
		addr, jumps = target, jumps+1
	}
	return spinning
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
	restore func(x86.Reg, value) bool
}

// follow shows that a way leads to the same work in both files, and returns where it arrives in the output.
func (c *checker) follow(w way) (arrival uint64, err error) {
	// Most ways arrive at the very instruction that they should, and then nothing needs to be settled.
	differs := func(old uint64) bool { return old != w.old && c.settle(old) != c.settle(w.old) }
	addr := w.to
	for jumps := 0; jumps < maxJumps; {
		if addr < c.oldEnd {
			if c.insidePatch(addr) || differs(addr) {
				return 0, violation(w.kind, w.from, "it leads to the wrong place in the original")
			}
			return addr, nil
		}
		in, ok := c.newAt(addr, w.near)
		if !ok {
			return 0, violation(w.kind, w.from, "it leads to no instruction")
		}
		if (in.old != w.source || !in.inserted()) && differs(in.old) {
			return 0, violation(w.kind, w.from, "it leads to the copy of another instruction")
		}
		w.near = in.span
		switch {
		case in.kind == origin.Aside, in.kind != origin.Copied && !in.inserted() && addr != uint64(c.origins.Spans[in.span].New):
			return 0, violation(w.kind, w.from, "it leads inside what stands for one instruction")
		case in.kind == origin.Inlined:
			return addr, nil
		case in.Flow == x86.Jump:
			addr, jumps = in.target(), jumps+1
		case in.IsNop(), in.inserted() && in.IsBranchMarker():
			addr = in.end()
		case !in.inserted(), c.isGuard(&in):
			if in.inserted() && differs(in.old) {
				return 0, violation(w.kind, w.from, "it leads to the copy of another instruction")
			}
			return addr, nil
		default:
			if addr, err = c.passInserted(&in, &w); err != nil {
				return 0, err
			}
		}
	}
	if c.settle(w.old) != spinning {
		return 0, violation(w.kind, w.from, "it leads to an endless loop")
	}
	return addr, nil
}

// patchAround returns the patch that addr lies inside, past its first byte, or zero.
func (c *checker) patchAround(addr uint64) uint64 {
	if i, _ := slices.BinarySearch(c.patches, addr); i > 0 && addr < c.patches[i-1]+x86.LongJumpLen {
		return c.patches[i-1]
	}
	return 0
}

func (c *checker) insidePatch(addr uint64) bool { return c.patchAround(addr) != 0 }

// passInserted shows that the inserted code at in leaves no trace in the program's state, and returns its end.
func (c *checker) passInserted(in *copied, w *way) (uint64, error) {
	switch op := in.Operation(); {
	case op.Op == x86.Increment:
		if !c.isCounter(in) || c.origins.Spans[in.span].Depth != 0 {
			return 0, violation(BadCounter, in.addr, "it adds to something else")
		}
		if c.flagsLive(w.old, c.origins.Spans[in.span].Described()) {
			return 0, violation(BadCounter, in.addr, "it changes flags that are read later")
		}
		return in.end(), nil
	case op.Op == x86.LoadAddress && op.Dst == x86.RSP, op.Op == x86.Push:
		return c.passSavingCounter(in)
	case w.restore == nil:
	case op.Op == x86.MoveImm && w.restore(op.Dst, c.number(uint64(op.Imm))),
		op.Op == x86.LoadAddress && in.RIPRelative() && w.restore(op.Dst, c.address(in.target())):
		return in.end(), nil
	}
	return 0, violation(BadInstruction, in.addr, "it was inserted, and does more than it may")
}

func (c *checker) isCounter(in *copied) bool {
	return c.counters != nil && in.RIPRelative() && c.counters.Contains(in.target()) && c.counters.Contains(in.target()+7)
}

// passSavingCounter checks the counter that keeps the flags, which borrows a register and saves it below the red zone.
// Go code has none, and no room for one.
func (c *checker) passSavingCounter(first *copied) (uint64, error) {
	const redZone = 128
	push, inGo := *first, c.oldGo != nil && c.oldGo.Find(first.old) != nil
	if !inGo {
		push, _ = c.newAt(first.end(), first.span)
	}
	r, none := push.Operation().Src, x86.At(x86.NoReg, 0)
	steps := []x86.Operation{
		{Op: x86.LoadAddress, Dst: x86.RSP, Src: x86.NoReg, Mem: x86.At(x86.RSP, -redZone)},
		{Op: x86.Push, Dst: x86.NoReg, Src: r, Mem: none},
		{Op: x86.Load64, Dst: r, Src: x86.NoReg},
		{Op: x86.LoadAddress, Dst: r, Src: x86.NoReg, Mem: x86.At(r, 1)},
		{Op: x86.Store64, Dst: x86.NoReg, Src: r},
		{Op: x86.Pop, Dst: r, Src: x86.NoReg, Mem: none},
		{Op: x86.LoadAddress, Dst: x86.RSP, Src: x86.NoReg, Mem: x86.At(x86.RSP, redZone)},
	}
	if inGo {
		steps = steps[1 : len(steps)-1]
	}
	addr, depth := first.addr, 0
	for _, want := range steps {
		in, ok := c.newAt(addr, first.span)
		op := in.Operation()
		if ok && c.isCounter(&in) {
			op.Mem = x86.Memory{}
		}
		if !ok || op != want || r == x86.RSP || in.kind != first.kind || in.old != first.old || int(c.origins.Spans[in.span].Depth) != depth {
			return 0, violation(BadCounter, addr, "it does not keep the program's state")
		}
		switch {
		case op.Op == x86.Push:
			depth += 8
		case op.Op == x86.Pop:
			depth -= 8
		case op.Dst == x86.RSP:
			depth -= int(op.Mem.Disp)
		}
		addr = in.end()
	}
	return addr, nil
}

// isGuard reports whether an instruction is the check of an index, which checkDispatches sees to.
func (c *checker) isGuard(in *copied) bool {
	if in.kind != origin.Inserted || in.Operation().Op != x86.CompareImm {
		return false
	}
	branch, ok := c.newAt(in.end(), in.span)
	if !ok || branch.Flow != x86.Branch || branch.span != in.span {
		return false
	}
	load, ok := c.newAt(branch.end(), in.span)
	return ok && load.kind == origin.Recoded && load.old == in.old && !load.Flow.Direct()
}
