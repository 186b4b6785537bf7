package debuginfo

import (
	"cmp"
	"context"
	"debug/dwarf"
	"maps"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/base/parallel"
)

// rewriteLines returns the section of line tables, each with the rows of its copies, and notes where they have moved.
func (s *source) rewriteLines(ctx context.Context, workers *parallel.Budget) ([]byte, error) {
	if s.input[lineSection] == nil {
		return nil, nil
	}
	isOptimized := map[uint64]bool{}
	for _, u := range s.allUnits() {
		if lines := u.root.find(dwarf.AttrStmtList); lines != nil {
			isOptimized[lines.value] = isOptimized[lines.value] || u.hasLocationLists()
		}
	}
	offsets := slices.Sorted(maps.Keys(isOptimized))
	tables := make([][]byte, len(offsets))
	err := workers.Each(ctx, len(offsets), func() func(int) error {
		return func(i int) (err error) {
			tables[i], err = s.rewriteLineTable(offsets[i], isOptimized[offsets[i]])
			return err
		}
	})
	size := 0
	for i, table := range tables {
		s.lineOffsets.add(offsets[i], uint64(size))
		size += len(table)
	}
	return slices.Concat(tables...), err
}

func (s *source) rewriteLineTable(offset uint64, isOptimized bool) ([]byte, error) {
	table, err := s.readLineTable(offset)
	if err != nil {
		return nil, err
	}
	t := &task{limit: &s.work}
	copied := table.copyRows(s.moves, t)
	if len(copied) == 0 {
		return table.whole, t.finish()
	}
	s.markPrologues(copied, isOptimized)
	table.fixRows(s.moves)
	for n := len(table.rows); n > 0 && !table.rows[n-1].ends; n-- {
		table.rows = table.rows[:n-1] // a sequence with no end would run on into the copies
	}
	return table.encode(append(table.rows, copied...)), t.finish()
}

// markPrologues says that what gdb takes for the entry of a late instance has no prologue. gdb would take that mark for
// the function's just before it too, so if that has none, it gets one where gdb would stop in the original.
func (e *entrances) markPrologues(rows []row, isOptimized bool) {
	hasMarks := slices.ContainsFunc(rows, func(r row) bool { return r.endsPrologue })
	for i := range rows {
		addr := rows[i].addr
		rows[i].endsPrologue = rows[i].endsPrologue || e.lateStarts[addr]
		end, isEntry := e.firstEnds[addr]
		if hasMarks || !isEntry || !e.lateStarts[end] {
			continue
		}
		stop := i
		next := slices.IndexFunc(rows[i:], func(r row) bool { return r.addr > addr })
		if !isOptimized && next >= 0 && rows[i+next].addr < end {
			stop += next
		}
		rows[stop].endsPrologue = true
	}
}

// oldLineAt returns the file and line of an old address of the unit.
func (w *unitWriter) oldLineAt(addr uint64) [2]uint32 {
	if w.oldRows == nil {
		w.oldRows = []row{{}}
		if lines := w.root.find(dwarf.AttrStmtList); lines != nil {
			table, err := w.readLineTable(lines.value)
			w.task.fail(err)
			if err == nil {
				w.oldRows = append(w.oldRows, slices.DeleteFunc(table.rows, func(r row) bool { return r.ends })...)
			}
		}
		slices.SortStableFunc(w.oldRows, func(a, b row) int { return cmp.Compare(a.addr, b.addr) })
	}
	r := w.oldRows[sort.Search(len(w.oldRows), func(i int) bool { return w.oldRows[i].addr > addr })-1]
	return [2]uint32{r.file, r.line}
}
