package emit

import (
	"encoding/binary"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
)

// redZone is how many bytes below the stack pointer a function may use.
const redZone = 128

func (a *assembler) translateStub(edge int32, next label) {
	e, s := &a.graph.Edges[edge], a.edgeSpan(edge)
	if (e.Kind == lift.Case || e.From == lift.Outside) && a.graph.Blocks[e.To].Marked {
		a.add(s, amd64.AppendBranchMarker(a.bytes))
	}
	if a.plan.Counters != nil && a.plan.Counters[edge] != NoCounter {
		a.addIncrement(s, reference{uint32(a.plan.Counters[edge]), counter}, e.FlagsLive)
	}
	for _, r := range a.graph.Restores(edge) {
		if r.IsAddress && a.program.Image.Movable() {
			lea := isa.Operation{Op: isa.LoadAddress, Dst: r.Reg, Mem: amd64.Relative()}
			a.addReferring(s, amd64.Append(a.bytes, lea), reference{uint32(r.Value), oldByte})
		} else {
			a.add(s, amd64.Append(a.bytes, isa.Operation{Op: isa.MoveImm, Dst: r.Reg, Imm: r.Value}))
		}
	}
	if next == noLabel || a.target(edge) != next {
		a.addBranchTo(item{kind: jump, span: s}, edge, a.target(edge))
	}
}

// addIncrement adds one to a counter. Where the flags are live it goes through a register, which it saves
// below the red zone, moving the stack pointer first so that a signal cannot overwrite it.
// Go code has no red zone, and its checks of the stack limit leave room for just one more word.
func (a *assembler) addIncrement(s origin.Span, to reference, keepFlags bool) {
	if !keepFlags {
		a.addReferring(s, amd64.Append(a.bytes, isa.Operation{Op: isa.Increment, Mem: amd64.Relative()}), to)
		return
	}
	const scratch = amd64.RSI // no frame is described in terms of it
	step := func(op isa.Operation, deepens int) {
		if op.Mem == amd64.Relative() {
			a.addReferring(s, amd64.Append(a.bytes, op), to)
		} else {
			a.add(s, amd64.Append(a.bytes, op))
		}
		s.Depth = uint8(int(s.Depth) + deepens)
	}
	skip := func(bytes int) {
		if a.graph.Function.Go == nil {
			step(isa.Operation{Op: isa.LoadAddress, Dst: amd64.RSP, Mem: isa.At(amd64.RSP, int32(-bytes))}, bytes)
		}
	}
	skip(redZone)
	step(isa.Operation{Op: isa.Push, Src: scratch}, 8)
	step(isa.Operation{Op: isa.Load64, Dst: scratch, Mem: amd64.Relative()}, 0)
	step(isa.Operation{Op: isa.LoadAddress, Dst: scratch, Mem: isa.At(scratch, 1)}, 0)
	step(isa.Operation{Op: isa.Store64, Src: scratch, Mem: amd64.Relative()}, 0)
	step(isa.Operation{Op: isa.Pop, Dst: scratch}, -8)
	skip(-redZone)
}

// addResume ends a fragment of a Go function that defers calls. The runtime continues a recovered function at a
// positive offset from the fragment's own start, and from there this leaves for the original's last steps.
func (a *assembler) addResume() {
	if f := a.graph.Function.Go; f != nil && f.Resume() != 0 {
		a.items = append(a.items, item{kind: jump, span: span(origin.Inserted, f.Resume()), to: noLabel, away: reference{uint32(f.Resume()), oldByte}})
	}
}

// translateDispatch makes a block's table load read the private table instead.
func (a *assembler) translateDispatch(block int32) {
	d := &a.graph.Dispatches[a.graph.Blocks[block].Dispatch]
	load, base, index := d.Load, d.Load.Mem.Base, d.Load.Mem.Index
	if d.Guarded {
		guard, entries := span(origin.Inserted, d.Addr), len(a.graph.Tables[d.Table].Entries)
		a.keepInWindow(block, d.Addr, 2)
		a.add(guard, amd64.Append(a.bytes, isa.Operation{Op: isa.CompareImm, Src: index, Imm: int64(entries)}))
		a.addBranch(item{kind: branch, cond: amd64.NotBelow, span: guard}, a.findEdge(block, lift.OutOfRange))
	}

	s, code := span(origin.Recoded, d.Addr), a.bytes
	if d.Narrowed {
		if load.Op, load.Mem.Scale = isa.LoadSigned32, 4; d.SpendsIndex() {
			load.Dst = index
		}
	} else if d.Untracked {
		code = amd64.AppendUntracked(code)
	}
	load.Mem.Disp = amd64.Later
	code = amd64.Append(code, load)
	binary.LittleEndian.PutUint32(code[len(code)-4:], uint32(-d.Base))
	a.addReferring(s, code, reference{uint32(d.Table), tableAddr})
	if !d.Narrowed {
		return
	}

	sum := isa.Operation{Op: isa.Add, Dst: load.Dst, Src: base}
	if d.Load.Dst == base {
		sum.Dst, sum.Src = base, index
	}
	if code = amd64.Append(a.bytes, sum); d.Load.Op == isa.JumpMem {
		if d.Untracked {
			code = amd64.AppendUntracked(code)
		}
		code = amd64.Append(code, isa.Operation{Op: isa.JumpReg, Src: index})
	}
	a.add(s, code)
}
