package debuginfo

import (
	"cmp"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/object/origin"
)

// copyRows returns the rows of the copies.
func (t *lineTable) copyRows(m *moves, work *task) (rows []row) {
	type run struct {
		extent
		rows []row
	}
	var runs []run
	for rest := t.rows; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(r row) bool { return r.ends })
		if n < 0 {
			break
		}
		old, sequence := extent{rest[0].addr, rest[n].addr}, rest[:n]
		copiedUpTo := map[origin.ContextID]uint64{}
		for _, move := range within(work, m.inverse, old) {
			copied := copiedUpTo[move.Context]
			from := m.firstDescribed(&move, copied)
			runs = append(runs, run{projectOne(&move, old), rowsOf(&move, sequence, from, copied)})
			if !work.spend(len(runs[len(runs)-1].rows)) {
				return nil
			}
			if !move.IsAuxiliary {
				copiedUpTo[move.Context] = max(copied, move.OldEnd)
			}
		}
		rest = rest[n+1:]
	}
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.extent[0], b.extent[0]) })
	for _, r := range runs {
		if n := len(rows); n > 0 && rows[n-1].addr == r.extent[0] {
			rows = rows[:n-1] // the sequence goes on
		}
		rows = append(rows, r.rows...)
		rows = append(rows, row{addr: r.extent[1], ends: true})
	}
	return rows
}

// firstDescribed returns the old address at which a move's rows start. An inlined entry takes those of its marker.
func (m *moves) firstDescribed(move *origin.Move, copiedUpTo uint64) uint64 {
	if move.Context == origin.NoContext || move.IsAuxiliary {
		return move.OldStart
	}
	if entry := m.program.EntryBefore(move.OldStart); entry >= copiedUpTo {
		return entry
	}
	return move.OldStart
}

// rowsOf returns the rows of a move, from an old address on. One that started in the code before it only describes it,
// and is no place to stop, unless that code was padding or a jump that has no copy.
func rowsOf(move *origin.Move, sequence []row, from, copiedUpTo uint64) (rows []row) {
	first := sort.Search(len(sequence), func(i int) bool { return sequence[i].addr >= from })
	startsWithRow := first < len(sequence) && sequence[first].addr == from
	if startsWithRow && sequence[first].line == 0 || !startsWithRow && first > 0 && sequence[first-1].line == 0 {
		rows = appendLastLine(rows, sequence[:first], move.NewStart)
	}
	if first > 0 && !startsWithRow {
		before := sequence[first-1]
		if before.addr < copiedUpTo || move.IsAuxiliary {
			before.demote()
		}
		before.addr = move.NewStart
		rows = append(rows, before)
	}
	for _, r := range sequence[first:] {
		if r.addr >= move.OldEnd {
			break
		}
		if move.IsAuxiliary && r.addr == from {
			r.demote()
		}
		r.addr = move.Project(r.addr)
		rows = append(rows, r)
	}
	return rows
}

// appendLastLine repeats the last row that has a line. Code that several lines share has line 0, and Zig and gdb then
// take the line before it, which in a copy would be that of an unrelated block.
func appendLastLine(rows, earlier []row, addr uint64) []row {
	const farthest = 64 // compilers write few such rows in a run
	for _, r := range slices.Backward(earlier[max(0, len(earlier)-farthest):]) {
		if r.line != 0 {
			return append(rows, row{addr: addr, file: r.file, line: r.line, column: r.column})
		}
	}
	return rows
}

// fixRows moves the old rows out of the patches.
func (t *lineTable) fixRows(m *moves) {
	discarded := false
	for i := range t.rows {
		r := &t.rows[i]
		if i == 0 || t.rows[i-1].ends {
			discarded = isDiscarded(r.addr)
		}
		if !discarded {
			r.addr = m.outsidePatch(r.addr)
		}
	}
}

// demote makes a row no place to stop.
func (r *row) demote() { r.statement, r.endsPrologue, r.startsEpilogue = false, false, false }
