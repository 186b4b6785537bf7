package emit

import (
	"encoding/binary"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/origin"
	"github.com/temper-opt/temper/internal/x86"
)

// redZone is how many bytes below the stack pointer a function may use.
const redZone = 128

func (a *assembler) translateStub(edge int32, next label) {
	e, s := &a.graph.Edges[edge], a.edgeSpan(edge)
	if (e.Kind == lift.Case || e.From == lift.Outside) && a.graph.Blocks[e.To].Marked {
		a.add(s, x86.AppendBranchMarker(a.bytes))
	}
	if a.plan.Counters != nil && a.plan.Counters[edge] != NoCounter {
		a.addIncrement(s, reference{uint32(a.plan.Counters[edge]), counter}, e.FlagsLive)
	}
	for _, t := range a.graph.Tables {
		for _, r := range t.Restores[edge] {
			if r.IsAddress && a.program.Image.Movable() {
				lea := x86.Operation{Op: x86.LoadAddress, Dst: r.Reg, Mem: x86.Relative()}
				a.addReferring(s, x86.Append(a.bytes, lea), reference{uint32(r.Value), oldByte})
			} else {
				a.add(s, x86.Append(a.bytes, x86.Operation{Op: x86.MoveImm, Dst: r.Reg, Imm: r.Value}))
			}
		}
	}
	if next == noLabel || label(e.To) != next {
		a.addBranchTo(item{kind: jump, span: s}, edge, label(e.To))
	}
}

// addIncrement adds one to a counter. Where the flags are live it goes through a register, which it saves
// below the red zone, moving the stack pointer first so that a signal cannot overwrite it.
func (a *assembler) addIncrement(s origin.Span, to reference, keepFlags bool) {
	if !keepFlags {
		a.addReferring(s, x86.Append(a.bytes, x86.Operation{Op: x86.Increment, Mem: x86.Relative()}), to)
		return
	}
	const scratch = x86.RSI // no frame is described in terms of it
	for _, step := range []struct {
		depth uint8
		op    x86.Operation
	}{
		{0, x86.Operation{Op: x86.LoadAddress, Dst: x86.RSP, Mem: x86.At(x86.RSP, -redZone)}},
		{redZone, x86.Operation{Op: x86.Push, Src: scratch}},
		{redZone + 8, x86.Operation{Op: x86.Load64, Dst: scratch, Mem: x86.Relative()}},
		{redZone + 8, x86.Operation{Op: x86.LoadAddress, Dst: scratch, Mem: x86.At(scratch, 1)}},
		{redZone + 8, x86.Operation{Op: x86.Store64, Src: scratch, Mem: x86.Relative()}},
		{redZone + 8, x86.Operation{Op: x86.Pop, Dst: scratch}},
		{redZone, x86.Operation{Op: x86.LoadAddress, Dst: x86.RSP, Mem: x86.At(x86.RSP, redZone)}},
	} {
		if s.Depth = step.depth; step.op.Mem == x86.Relative() {
			a.addReferring(s, x86.Append(a.bytes, step.op), to)
		} else {
			a.add(s, x86.Append(a.bytes, step.op))
		}
	}
}

// translateDispatch makes a block's table load read the private table instead.
func (a *assembler) translateDispatch(block int32) {
	d := &a.graph.Dispatches[a.graph.Blocks[block].Dispatch]
	load, base, index := d.Load, d.Load.Mem.Base, d.Load.Mem.Index
	if d.Guarded {
		guard, entries := span(origin.Inserted, d.Addr), len(a.graph.Tables[d.Table].Entries)
		a.keepInWindow(block, d.Addr, 2)
		a.add(guard, x86.Append(a.bytes, x86.Operation{Op: x86.CompareImm, Src: index, Imm: int64(entries)}))
		a.addBranch(item{kind: branch, cond: x86.NotBelow, span: guard}, a.findEdge(block, lift.Escape))
	}

	s, code := span(origin.Recoded, d.Addr), a.bytes
	if d.Narrowed {
		if load.Op, load.Mem.Scale = x86.LoadSigned32, 4; d.SpendsIndex() {
			load.Dst = index
		}
	} else if d.Untracked {
		code = x86.AppendUntracked(code)
	}
	load.Mem.Disp = x86.Later
	code = x86.Append(code, load)
	binary.LittleEndian.PutUint32(code[len(code)-4:], uint32(-d.Base))
	a.addReferring(s, code, reference{uint32(d.Table), tableAddr})
	if !d.Narrowed {
		return
	}

	sum := x86.Operation{Op: x86.Add, Dst: load.Dst, Src: base}
	if d.Load.Dst == base {
		sum.Dst, sum.Src = base, index
	}
	if code = x86.Append(a.bytes, sum); d.Load.Op == x86.JumpMem {
		if d.Untracked {
			code = x86.AppendUntracked(code)
		}
		code = x86.Append(code, x86.Operation{Op: x86.JumpReg, Src: index})
	}
	a.add(s, code)
}
