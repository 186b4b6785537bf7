package lift

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// patch is the bytes at an old entry that a jump to the copy would overwrite.
type patch struct{ start, end uint64 }

// cuts reports whether control that came to addr would meet the jump's inner bytes.
func (p patch) cuts(addr uint64) bool { return addr > p.start && addr < p.end }

// planPatch decides whether the old entry can become a jump to the copy, and whether the original may still run.
func (b *builder) planPatch(g *Graph) {
	entry := &b.parts[b.function.parts[0]]
	// What only jumps lead to may be a cold part, and needs no patch: those jumps are aimed at the copy.
	isEntry := b.called.has(entry.start) || b.pointers.has(entry.start)
	// A patch of one instruction hides no other, so it may as well catch the jumps that stay, such as crt1.o's to main.
	catchesJumps := b.Arch.PatchLen == b.Arch.PCQuantum && b.pinned.has(entry.start)
	isEntry = (isEntry || catchesJumps) && !entry.midFrame
	start := entry.start
	signs := b.entrySignsAsMarker()
	if b.instrs[0].role == isa.BranchMarker || signs {
		start = b.instrs[0].end()
	}
	jump := patch{start: start, end: start + b.Arch.PatchLen}
	if isEntry && b.hasRoom(entry, jump) && !b.mayBeEntered(g, jump) && (!signs || b.canSkipSigning(g)) {
		g.Patch = jump.start
		if signs {
			g.PatchSkips = b.instrs[0].len
		}
	}
	onlyJumpedTo := !isEntry && b.targets.has(entry.start) && !b.HasFixedCallers(entry.start)
	g.Bypassed = g.Patch == 0 && !onlyJumpedTo || b.isEnteredInside()
}

// isEnteredInside reports whether a call, or a branch that is never rewritten, leads to an instruction
// of the function other than its first.
func (b *builder) isEnteredInside() bool {
	for _, index := range b.function.parts {
		start, end := b.parts[index].start, b.parts[index].end
		if start == b.function.Addr {
			start++
		}
		if b.pinned.sharesAnyIn(b.starts, start, end) || b.called.sharesAnyIn(b.starts, start, end) {
			return true
		}
	}
	return false
}

// hasRoom reports whether the jump fits. A tiny function may use the padding after it.
func (b *builder) hasRoom(entry *part, jump patch) bool {
	if jump.end <= entry.end {
		return true
	}
	last := b.instrs[b.instrCovering(entry.end-1)].ownFlow
	if last.Continues() || last == isa.Trap || !b.codeSection(entry.start).Contains(jump.end-1) {
		return false
	}
	var in decode.Inst
	for addr := entry.end; addr < jump.end; addr += uint64(in.Len) {
		if !in.Decode(b.Arch, b.Image.From(addr)) || !in.IsPadding() || b.findPart(addr) >= 0 {
			return false
		}
	}
	return true
}

// mayBeEntered reports whether control can reach the original's bytes under the jump,
// other than at the very start and in order to run the function from its beginning.
func (b *builder) mayBeEntered(g *Graph, jump patch) bool {
	if b.targets.anyIn(jump.start+1, jump.end) || b.IsProbe(jump.start) {
		return true
	}
	if len(b.tables) > 0 && b.Arch.PatchLen > b.Arch.PCQuantum && b.tablesMayLeadTo(jump.cuts) {
		return true
	}
	return slices.ContainsFunc(g.Edges, func(e Edge) bool {
		switch e.Kind {
		case Unresolved:
			return b.unresolvedMayEnter(e.Addr, jump)
		case OutOfRange:
			return e.Addr == jump.start || jump.cuts(e.Addr)
		case Fall:
			return e.To == Outside && jump.cuts(e.Addr)
		}
		return false
	})
}

// unresolvedMayEnter reports whether the unresolved jump at addr may land inside a patch. It cannot land where the
// frame differs from its own, nor on a push of the prologue once the frame pointer is set up.
func (b *builder) unresolvedMayEnter(addr uint64, jump patch) bool {
	frame := b.frameAt(addr)
	hasFramePointer := frame.Register != b.Arch.CFI.StackPointer
	inPrologue := true
	most := int(b.Arch.PatchLen) + 1 // instructions: a branch marker, and one for each byte
	for i := range min(len(b.instrs), most) {
		in := &b.instrs[i]
		inPrologue = inPrologue && b.setsUpFrame(in)
		ruledOut := inPrologue && hasFramePointer
		if jump.cuts(in.addr) && !ruledOut && b.frameAt(in.addr) == frame {
			return true
		}
	}
	return false
}

// setsUpFrame reports whether an instruction is of the kinds that prologues are made of.
func (b *builder) setsUpFrame(in *instr) bool {
	var inst decode.Inst
	b.decodeAgain(&inst, in)
	op := inst.Operation()
	copiesStackPointer := op.Op == isa.Move && op.Src == b.Arch.StackPointer
	return in.role == isa.BranchMarker || op.Op == isa.Push || op.Op == isa.Reserve || copiesStackPointer
}
