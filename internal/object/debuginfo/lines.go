package debuginfo

import (
	"context"
	"debug/dwarf"
	"slices"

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
	for i := range copied {
		// What gdb takes for the entry of a late instance has no prologue.
		copied[i].endsPrologue = copied[i].endsPrologue || s.lateStarts[copied[i].addr]
	}
	table.fixRows(s.moves)
	for n := len(table.rows); n > 0 && !table.rows[n-1].ends; n-- {
		table.rows = table.rows[:n-1] // a sequence with no end would run on into the copies
	}
	return table.encode(append(table.rows, copied...)), t.finish()
}
