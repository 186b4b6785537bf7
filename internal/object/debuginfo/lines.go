package debuginfo

import (
	"cmp"
	"context"
	"debug/dwarf"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/base/parallel"
)

// rewriteLines returns the section of line tables, each with the rows of its copies, and notes where they have moved.
func (s *source) rewriteLines(ctx context.Context, workers *parallel.Budget) ([]byte, error) {
	if s.input[lineSection] == nil {
		return nil, nil
	}
	var offsets []uint64
	for _, u := range s.allUnits() {
		if lines := u.root.find(dwarf.AttrStmtList); lines != nil {
			offsets = append(offsets, lines.value)
		}
	}
	slices.Sort(offsets)
	offsets = slices.Compact(offsets)
	tables := make([][]byte, len(offsets))
	err := workers.Each(ctx, len(offsets), func() func(int) error {
		return func(i int) (err error) {
			tables[i], err = s.rewriteLineTable(offsets[i])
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

func (s *source) rewriteLineTable(offset uint64) ([]byte, error) {
	table, err := s.readLineTable(offset)
	if err != nil {
		return nil, err
	}
	t := &task{limit: &s.work}
	copied := table.copyRows(s.moves, t)
	if len(copied) == 0 {
		return table.whole, t.finish()
	}
	table.fixRows(s.moves)
	for n := len(table.rows); n > 0 && !table.rows[n-1].ends; n-- {
		table.rows = table.rows[:n-1] // a sequence with no end would run on into the copies
	}
	return table.encode(append(table.rows, copied...)), t.finish()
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
