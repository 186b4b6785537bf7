package verify

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
)

// A goroutine that a signal preempts loses the registers in Arch.GoUnsaved. The original's table of unsafe points
// protects its own values there, and a copy must protect those of the code that it adds.

// settleRestarts makes the original's table of unsafe points the one that a copy must have. The original goes back to
// the start of a restartable sequence, so it can be stopped there. A copy must not be stopped in the rest.
func (g *goChecker) settleRestarts() {
	if g.arch.GoUnsaved == 0 {
		return
	}
	var rows gotables.Rows
	for _, row := range g.oldRows[gotables.UnsafePoint] {
		if gotables.IsRestartable(row.Value) {
			rows = append(rows, gotables.Row{End: rows.Len() + uint32(g.arch.PCQuantum), Value: gotables.None})
			row.Value = gotables.Unsafe
		}
		if row.End > rows.Len() {
			rows = append(rows, row)
		}
	}
	g.oldRows[gotables.UnsafePoint] = rows
}

// mayForbidPreemption reports whether a kind of span may be an unsafe point although its origin is none.
func (g *goChecker) mayForbidPreemption(kind origin.Kind) bool {
	return g.arch.GoUnsaved != 0 && kind != origin.Copied
}

func (g *goChecker) mayBePreempted(offset uint32) bool {
	return g.newRows[gotables.UnsafePoint].At(offset) != gotables.Unsafe
}

// checkUnsaved shows that the goroutine loses nothing if it is preempted before an instruction that is not copied.
func (g *goChecker) checkUnsaved(in *newInstruction) error {
	if !g.mayForbidPreemption(in.kind) || !g.mayBePreempted(uint32(in.addr-g.now.Entry)) {
		return nil
	}
	if in.kind == origin.ClosesFrame || in.kind == origin.Recoded && !g.startsSpan(in) {
		return violation(BadGoTable, in.addr, "the goroutine may be preempted with its origin half done")
	}
	g.visited = g.visited[:0]
	if g.mayReadLost(in.addr, in.span, g.arch.GoUnsaved) {
		return violation(BadGoTable, in.addr, "the goroutine may be preempted here, and lose a register that it needs")
	}
	return nil
}

// lostAt is an address that control reaches with some registers still lost.
type lostAt struct {
	addr uint64
	lost isa.Regs
}

// mayReadLost reports whether added code may read one of some registers before it replaces it. The other rules take
// each added sequence as a whole, so none relies on a value from before a copied instruction or a call.
func (g *goChecker) mayReadLost(addr uint64, near int32, lost isa.Regs) bool {
	in, isNew := g.newAt(addr, near)
	if !isNew || lost == 0 || in.kind == origin.Copied || in.Flow.IsCall() {
		return false
	}
	effects := in.Effects()
	if effects.Reads&lost != 0 {
		return true
	}
	lost &^= effects.Replaces
	if in.Flow.Direct() && !slices.Contains(g.visited, lostAt{addr, lost}) {
		g.visited = append(g.visited, lostAt{addr, lost})
		if g.mayReadLost(in.target(), in.span, lost) {
			return true
		}
	}
	return in.Flow.Continues() && g.mayReadLost(in.end(), in.span, lost)
}
