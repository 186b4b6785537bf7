package lift

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// BlockStack says what a block does with its function's frame.
type BlockStack struct {
	// Depth is how far the stack pointer is below its value at the entry, when the block starts.
	Depth int32
	// IsReached is false for a block that only the unwinder or another function leads to. Nothing else is known of it.
	IsReached bool
	// NeedsCall says that the block works only in a frame that a call has made. It may reach its return address,
	// enters the kernel, has a handler or a table, or leaves otherwise than by a plain return or a direct branch.
	NeedsCall bool
	// UsesRedZone says that it may reach memory below the stack pointer.
	UsesRedZone bool
	// MayReturn says that some path from it returns, as far as is known.
	MayReturn bool

	framePointer int32 // its depth, or notInFrame
	link         linkState
}

// IsAsCalled reports whether the block starts with the stack and the return address as a call leaves them.
func (b *BlockStack) IsAsCalled() bool { return b.Depth == 0 && b.link.isAsCalled() }

// notInFrame is the depth of a register that is not known to point into the frame.
const notInFrame = -1 << 31

// maxDepth is far more than a frame needs, and keeps sums of depths from overflowing.
const maxDepth = 1 << 28

// FollowStack follows the stack pointer through a function, and returns what each block does with the frame.
// It returns nil unless each block has one depth, the function's own tables agree, and it leaves only at depth zero.
func (p *Program) FollowStack(g *Graph) []BlockStack {
	w := stackWalk{Program: p, graph: g, blocks: make([]BlockStack, len(g.Blocks))}
	if !w.readTables() {
		return nil
	}
	w.readFrameKind()
	w.blocks[0] = BlockStack{IsReached: true, framePointer: notInFrame}
	for w.work = []int32{0}; len(w.work) > 0; {
		block := w.work[len(w.work)-1]
		w.work = w.work[:len(w.work)-1]
		if !w.follow(block) {
			return nil
		}
	}
	w.spreadReturns()
	return w.blocks
}

type stackWalk struct {
	*Program
	graph  *Graph
	blocks []BlockStack
	work   []int32

	goRows gotables.Rows
	tables map[*unwind.FDE]frameTables

	// Both are false where calls do not push, and in Go code, which has no red zone and leaves its return address be.
	isLeaf        bool // only such a function can keep data in the red zone
	hasOnlyPushes bool // the frame has no room for variables

	depth, framePointer int32     // at the present instruction
	link                linkState // likewise
}

type frameTables struct {
	rows unwind.Rows
	lsda *unwind.LSDA // nil if it has none
}

func (w *stackWalk) readTables() (ok bool) {
	f := w.graph.Function
	if f.Go != nil {
		w.goRows = w.Go.Rows(f.Go, gotables.FrameSize, nil)
		return true
	}
	w.tables = map[*unwind.FDE]frameTables{}
	for _, index := range f.parts {
		fde := w.parts[index].fde
		var t frameTables
		var err error
		t.rows, err = w.Frames.Rows(fde, nil)
		if err == nil && fde.LSDA != 0 {
			t.lsda, err = w.Frames.LSDA(fde)
		}
		if err != nil {
			return false
		}
		w.tables[fde] = t
	}
	return true
}

// readFrameKind finds out what a pointer into the frame may be meant for.
func (w *stackWalk) readFrameKind() {
	if w.graph.Function.Go != nil || w.Arch.Link != isa.NoReg {
		return
	}
	const mostFillers = 2 // compilers push a register or two that they need not save, to make room for a variable
	fillers, calls, reserves := 0, false, false
	for i := range w.graph.Blocks {
		for _, in := range w.Instructions(&w.graph.Blocks[i]) {
			calls = calls || in.Flow.IsCall()
			switch op := in.Operation(); op.Op {
			case isa.Push:
				if w.Arch.CallerSaved.Has(op.Src) {
					fillers++
				}
			case isa.Reserve, isa.PushImm, isa.PushMem:
				reserves = true
			case isa.AddImm:
				reserves = reserves || op.Dst == w.Arch.StackPointer && op.Imm < 0
			}
		}
	}
	w.isLeaf = !calls
	w.hasOnlyPushes = !reserves && (fillers == 0 || fillers > mostFillers)
}

// follow runs through a block, and hands its state on to its successors.
func (w *stackWalk) follow(index int32) (ok bool) {
	block, own := &w.graph.Blocks[index], &w.blocks[index]
	w.depth, w.framePointer, w.link = own.Depth, own.framePointer, own.link
	own.NeedsCall = block.Dispatch >= 0 || block.Ending == BranchesFixed || block.Ending == Selects || block.InExclusive
	endsInCall := false
	if block.Ending != Selects {
		tables := w.tables[w.parts[w.findPart(block.Addr)].fde]
		for addr, in := range w.Instructions(block) {
			if !w.agreesWithTables(tables, addr) || !w.run(in, own) {
				return false
			}
			own.NeedsCall = own.NeedsCall || w.hasHandler(tables.lsda, addr, in)
			endsInCall = in.Flow.IsCall() || in.Flow == isa.Trap
		}
	}
	first, end := w.graph.Out(index)
	if block.Ending == Leaves && first == end { // a return or an indirect tail call
		own.MayReturn = true
		return w.depth == 0 && w.link.isAsCalled()
	}
	for _, e := range w.graph.Edges[first:end] {
		switch {
		case e.To != Outside:
			ok = w.enter(e.To)
		case e.Kind == Taken:
			own.MayReturn = own.MayReturn || w.Returns(e.Addr)
			ok = w.depth == 0 && w.link.isAsCalled()
		default:
			own.MayReturn = own.MayReturn || e.Kind != Fall || !endsInCall
			own.NeedsCall, ok = true, true
		}
		if !ok {
			return false
		}
	}
	return true
}

func (w *stackWalk) enter(index int32) (ok bool) {
	to := &w.blocks[index]
	if !to.IsReached {
		*to = BlockStack{IsReached: true, Depth: w.depth, framePointer: w.framePointer, link: w.link}
		w.work = append(w.work, index)
	}
	before := *to
	if to.framePointer != w.framePointer {
		to.framePointer = notInFrame
	}
	to.link, ok = to.link.meet(w.link)
	if *to != before {
		w.work = append(w.work, index)
	}
	return ok && to.Depth == w.depth
}

func (w *stackWalk) agreesWithTables(t frameTables, addr uint64) bool {
	if f := w.graph.Function; f.Go != nil {
		return w.goRows.At(uint32(addr-f.Addr)) == w.depth
	}
	cfa, cfi := t.rows[t.rows.Index(addr)].CFA, &w.Arch.CFI
	depth := cfa.Offset - w.Arch.ReturnAddressSize
	return cfa.Register == cfi.StackPointer && depth == w.depth ||
		cfa.Register == cfi.FramePointer && depth == w.framePointer
}

// hasHandler reports whether an exception at an instruction does more than pass through its frame. Where the table
// does not list an instruction that throws, the exception is fatal.
func (p *Program) hasHandler(table *unwind.LSDA, addr uint64, in *decode.Inst) bool {
	if table == nil {
		return false
	}
	last := addr + uint64(in.Len) - 1
	sites := table.From(addr)
	if len(sites) == 0 || sites[0].Start > last {
		return in.Flow.IsCall() || in.Flow == isa.Next && p.ThrowsAtFaults()
	}
	site := sites[0]
	return site.Pad != 0 || site.Action != 0 || site.Start > addr || site.End <= last
}

// run notes what an instruction does to the frame. It reports false if the stack pointer is lost.
func (w *stackWalk) run(in *decode.Inst, own *BlockStack) (ok bool) {
	if w.Arch.Link == isa.NoReg {
		w.noteAccess(in, own)
	} else if !w.followLink(in, own) {
		return false
	}
	w.noteCopy(in, own)
	switch in.Flow {
	case isa.Next:
		ok = w.move(in)
		if w.link.slot > w.depth {
			w.link.slot = 0
		}
		return ok && w.depth >= 0 && w.depth < maxDepth
	case isa.Return:
		return in.Has(isa.PlainReturn)
	case isa.System, isa.Trap, isa.IndirectJump:
		own.NeedsCall = true
	}
	return true
}

func (w *stackWalk) noteAccess(in *decode.Inst, own *BlockStack) {
	m, ok := in.Memory()
	base := w.depthOf(m.Base)
	if !ok || base == notInFrame {
		return
	}
	depth := int64(base) - int64(m.Disp)
	// Go keeps nothing below the stack pointer.
	isStackCheck := w.graph.Function.Go != nil && in.Has(isa.OnlyFormsAddress)
	mayCountDown := w.isLeaf && m.Index != isa.NoReg // the index may be negative
	own.UsesRedZone = own.UsesRedZone || depth > int64(w.depth) && !isStackCheck || mayCountDown
	namesSlot := depth <= 0 && depth > -int64(w.Arch.ReturnAddressSize)
	own.NeedsCall = own.NeedsCall || namesSlot
}

// noteCopy allows for what may be done with an address in the frame, once it is in a place that is not followed.
func (w *stackWalk) noteCopy(in *decode.Inst, own *BlockStack) {
	op := in.Operation()
	source, offset := op.Src, int32(0)
	switch op.Op {
	case isa.LoadAddress:
		source, offset = op.Mem.Base, op.Mem.Disp
		fallthrough
	case isa.Move, isa.Add:
		if op.Dst == w.Arch.StackPointer || op.Dst == w.Arch.FramePointer {
			return
		}
	case isa.Store64, isa.Push:
	default:
		return
	}
	depth := w.depthOf(source)
	if depth == notInFrame || w.graph.Function.Go != nil || offset > depth { // above the slot lie the arguments
		return
	}
	// Where a frame has no variable, the address must be meant for the saved registers and the return address.
	isFrameRecord := source == w.Arch.FramePointer && depth-offset == w.Arch.ReturnAddressSize
	isFrameRecord = isFrameRecord || w.link.slot != 0 && depth-offset == w.link.slot+pointerSize
	own.NeedsCall = own.NeedsCall || isFrameRecord || w.hasOnlyPushes && depth-offset <= w.depth
	own.UsesRedZone = own.UsesRedZone || w.isLeaf
}

func (w *stackWalk) depthOf(r isa.Reg) int32 {
	switch r {
	case w.Arch.StackPointer:
		return w.depth
	case w.Arch.FramePointer:
		return w.framePointer
	}
	return notInFrame
}

// move follows an instruction that goes on to the next.
func (w *stackWalk) move(in *decode.Inst) (ok bool) {
	sp, fp, word := w.Arch.StackPointer, w.Arch.FramePointer, w.Arch.ReturnAddressSize
	writes := in.Effects().Writes
	if !writes.Has(sp) && !writes.Has(fp) {
		return true
	}
	if a, isAccess := in.Access(); isAccess {
		if a.Advance != 0 {
			w.set(a.Mem.Base, w.depthOf(a.Mem.Base), int64(a.Advance))
		}
		if !a.IsStore && (a.Regs[0] == fp || a.Regs[1] == fp) {
			w.set(fp, notInFrame, 0)
		}
		return true
	}
	switch op := in.Operation(); op.Op {
	case isa.Push, isa.PushImm, isa.PushMem:
		w.depth += word
	case isa.Pop:
		w.depth -= word
		w.set(op.Dst, notInFrame, 0)
	case isa.LeaveFrame:
		w.set(sp, w.framePointer, int64(word))
		w.set(fp, notInFrame, 0)
	case isa.Reserve:
		w.set(sp, w.depth, -op.Imm)
	case isa.AddImm:
		w.set(op.Dst, w.depthOf(op.Dst), op.Imm)
	case isa.Move:
		w.set(op.Dst, w.depthOf(op.Src), 0)
	case isa.LoadAddress:
		if op.Mem.Index != isa.NoReg {
			op.Mem.Base = isa.NoReg
		}
		w.set(op.Dst, w.depthOf(op.Mem.Base), int64(op.Mem.Disp))
	default:
		w.set(fp, notInFrame, 0)
		return !writes.Has(sp)
	}
	return true
}

// set makes a register point some bytes above a depth.
func (w *stackWalk) set(r isa.Reg, depth int32, above int64) {
	if depth != notInFrame && above > -maxDepth && above < maxDepth {
		depth -= int32(above)
	} else {
		depth = notInFrame
	}
	switch r {
	case w.Arch.StackPointer:
		w.depth = depth
	case w.Arch.FramePointer:
		w.framePointer = depth
	}
}

// spreadReturns marks the blocks that lead to one that may return.
func (w *stackWalk) spreadReturns() {
	sources := make([][]int32, len(w.blocks))
	for _, e := range w.graph.Edges {
		if e.From != Outside && e.To != Outside {
			sources[e.To] = append(sources[e.To], e.From)
		}
	}
	for i, b := range w.blocks {
		if b.MayReturn {
			w.work = append(w.work, int32(i))
		}
	}
	for ; len(w.work) > 0; w.work = w.work[1:] {
		for _, from := range sources[w.work[0]] {
			if !w.blocks[from].MayReturn {
				w.blocks[from].MayReturn = true
				w.work = append(w.work, from)
			}
		}
	}
}

// HasPlainFrames reports whether a function's frame is described without expressions, which could not be adjusted for
// a word more on the stack.
func (p *Program) HasPlainFrames(f *Function) bool {
	plain := true
	for _, index := range f.parts {
		if fde := p.parts[index].fde; fde != nil {
			err := p.Frames.Walk(fde, func(row *unwind.Row) { plain = plain && !row.HasExpression() })
			plain = plain && err == nil
		}
	}
	return plain
}

// CanShareTables reports whether the tables of one function's copy can describe the other's code too.
func (p *Program) CanShareTables(host, guest *Function) bool {
	if host.Go != nil || guest.Go != nil {
		return host.Go != nil && guest.Go != nil
	}
	cieOf := func(f *Function) *unwind.CIE { return &p.Frames.CIEs[p.parts[f.parts[0]].fde.CIE] }
	return cieOf(host).StartsAlike(cieOf(guest))
}
