package verify

import (
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
)

// A source position in Go's tables is a file, a line and an index in the function's tree of inlined calls. A new
// function may number those calls anew. It may also lend bytes at which no pc ever stands to the calls' marks,
// or whole NOPs where the tables cannot tell an instruction's bytes apart.

// goPositions is what has been found out about the positions in one new function.
type goPositions struct {
	oldIndex map[int32]int32 // by new inline index, of the calls that have been shown equal
	marks    map[uint32]bool // the offsets of their marks
	lent     map[uint32]bool // the offsets that have another position than their instruction
	nops     []lentNop
}

// lentNop is a NOP that may have another position than its origin. Both are offsets in their functions.
type lentNop struct{ offset, origin uint32 }

// noteNop is called for each table of positions, and lists a NOP once.
func (p *goPositions) noteNop(t gotables.Table, offset, origin uint32) {
	if t == gotables.Line {
		p.nops = append(p.nops, lentNop{offset, origin})
	}
}

func (p *goPositions) reset() {
	if p.oldIndex == nil {
		*p = goPositions{oldIndex: map[int32]int32{}, marks: map[uint32]bool{}, lent: map[uint32]bool{}}
	}
	clear(p.oldIndex)
	clear(p.marks)
	clear(p.lent)
	p.nops = p.nops[:0]
}

func positionTables() [3]gotables.Table {
	return [...]gotables.Table{gotables.File, gotables.Line, gotables.InlineIndex}
}

func isPosition(t gotables.Table) bool {
	return t == gotables.File || t == gotables.Line || t == gotables.InlineIndex
}

// sameValue reports whether a value of a new table means what one of the old table does.
func (g *goChecker) sameValue(t gotables.Table, old, now int32) bool {
	if t != gotables.InlineIndex || old < 0 || now < 0 {
		return old == now
	}
	return g.sameInlinedCall(old, now)
}

// sameInlinedCall reports whether the runtime finds the same chain of callers from two inline indexes.
func (g *goChecker) sameInlinedCall(oldIndex, newIndex int32) bool {
	for oldIndex >= 0 && newIndex >= 0 {
		if known, ok := g.positions.oldIndex[newIndex]; ok {
			return known == oldIndex
		}
		old, hadNode := g.oldGo.InlinedCall(g.old, oldIndex)
		now, hasNode := g.newGo.InlinedCall(g.now, newIndex)
		// runtime.Callers reports the byte after a mark.
		same := hadNode && hasNode && uint64(now.Mark)+1 < g.now.End-g.now.Entry
		for _, t := range [...]gotables.Table{gotables.File, gotables.Line} {
			same = same && g.oldRows[t].At(old.Mark) == g.newRows[t].At(now.Mark)
		}
		g.positions.oldIndex[newIndex], g.positions.marks[now.Mark] = oldIndex, true
		oldIndex, newIndex = g.oldRows[gotables.InlineIndex].At(old.Mark), g.newRows[gotables.InlineIndex].At(now.Mark)
		old.Mark = now.Mark
		if !same || old != now {
			return false
		}
	}
	return oldIndex == newIndex
}

// mayLend reports whether the byte at an offset may have another position than its instruction. That leaves out an
// instruction's first two bytes, since runtime.Callers reports the second. goChecker.check leaves out a call's last.
func (g *goChecker) mayLend(offset uint32) bool {
	if g.oldGo.LendsWholeNops() {
		return false
	}
	if offset == 0 {
		return g.mayLendFirstByte()
	}
	addr := g.now.Entry + uint64(offset)
	return !g.starts.has(addr) && !g.starts.has(addr-1)
}

// mayLendFirstByte reports whether the function starts with an instruction that does none of the original's work.
func (g *goChecker) mayLendFirstByte() bool {
	in, ok := g.newAt(g.now.Entry, 0)
	return ok && (in.kind == origin.ClosesFrame || in.inserted() && in.IsNop())
}

// mayLendNop is mayLend for tables that count in whole instructions. The goroutine must not be preempted at such a NOP,
// since the runtime goes by the position to tell its own inlined code.
func (g *goChecker) mayLendNop(kind origin.Kind, offset uint32) bool {
	if !g.oldGo.LendsWholeNops() || kind != origin.Inserted || g.mayBePreempted(offset) {
		return false
	}
	in, ok := g.newAt(g.now.Entry+uint64(offset), 0)
	return ok && in.IsNop()
}

// checkLentNops shows that each such NOP has the position of the entry, of a mark or of its origin.
func (g *goChecker) checkLentNops() error {
	for _, nop := range g.positions.nops {
		if nop.offset == 0 {
			nop.origin = 0
		} else if g.positions.marks[nop.offset] {
			continue
		}
		for _, t := range positionTables() {
			if !g.sameValue(t, g.oldRows[t].At(nop.origin), g.newRows[t].At(nop.offset)) {
				addr := g.now.Entry + uint64(nop.offset)
				return violation(BadGoTable, addr, "a NOP that is no mark has a wrong position")
			}
		}
	}
	return nil
}

func (g *goChecker) noteIfLent(t gotables.Table, offset uint32, old, now int32) {
	if t == gotables.InlineIndex && now >= 0 {
		known, ok := g.positions.oldIndex[now]
		if !ok {
			g.positions.lent[offset] = true
			return
		}
		now = known
	}
	if now != old {
		g.positions.lent[offset] = true
	}
}

// checkLentBytes shows that each byte with another position than its instruction has that of the entry or of a mark.
func (g *goChecker) checkLentBytes() error {
	for offset := range g.positions.lent {
		if !g.isRightlyLent(offset) {
			return violation(BadGoTable, g.now.Entry, "a byte that is no mark has a wrong source position")
		}
	}
	return nil
}

func (g *goChecker) isRightlyLent(offset uint32) bool {
	if offset > 0 && g.positions.marks[offset] {
		return true
	}
	same := offset == 0 || g.positions.marks[offset-1]
	for _, t := range positionTables() {
		if offset == 0 {
			same = same && g.sameValue(t, g.oldRows[t].At(0), g.newRows[t].At(0))
		} else {
			same = same && g.newRows[t].At(offset) == g.newRows[t].At(offset-1)
		}
	}
	return same
}
