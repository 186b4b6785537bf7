package gotables

import (
	"debug/elf"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/origin"
)

// moduleOf returns a module with one function at 0x1000, which has the given tables and inline marks.
func moduleOf(tables map[Table]Rows, marks ...uint32) (*Module, *Func) {
	m := &Module{arch: decode.ArchOf(elf.EM_X86_64), values: []byte{0}}
	record := make([]byte, funcSize+4*3+4*(InlineTree+1))
	record[funcPCDataCount], record[funcDataCount] = 3, InlineTree+1
	for t, rows := range tables {
		binary.LittleEndian.PutUint32(record[tableField(t):], uint32(len(m.values)))
		m.values = m.appendRows(m.values, rows)
	}
	for _, mark := range marks {
		node := make([]byte, inlinedCallSize)
		binary.LittleEndian.PutUint32(node[8:], mark)
		m.funcBytes = append(m.funcBytes, node...)
	}
	return m, &Func{Entry: 0x1000, End: 0x1000 + uint64(tables[FrameSize].Len()), Record: record}
}

func (f *Fragment) rows(t Table) Rows {
	start := uint32(0)
	if t > 0 {
		start = f.ends[t-1]
	}
	m, function := moduleOf(map[Table]Rows{FrameSize: nil})
	m.values = append(m.values, f.values[start:f.ends[t]]...)
	return m.Rows(function, FrameSize, nil)
}

func TestRowsSurviveEncoding(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 3))
	for range 500 {
		rows := Rows{{1, 0}}
		for range random.IntN(20) {
			rows = rows.extend(rows.Len()+1+random.Uint32N(1<<random.IntN(20)), random.Int32N(1<<random.IntN(30))-2)
		}
		m, f := moduleOf(map[Table]Rows{FrameSize: rows})
		if got := m.Rows(f, FrameSize, nil); !slices.Equal(got, rows) {
			t.Fatalf("%v is read back as %v", rows, got)
		}
	}
}

func TestFragmentGetsItsOriginsValuesAndMarks(t *testing.T) {
	t.Parallel()
	// Call 1 is inlined in call 0. Their marks are at 12, on line 21, and at 4, on line 11.
	m, f := moduleOf(map[Table]Rows{
		FrameSize:   {{2, 0}, {30, 16}},
		File:        {{30, 0}},
		Line:        {{4, 10}, {5, 11}, {10, 20}, {20, 21}, {30, 30}},
		InlineIndex: {{5, None}, {20, 0}, {30, 1}},
	}, 4, 12)
	// Ten bytes of call 1, then four of the line that calls it, and a jump to the entry.
	fragment, err := m.NewDescriber().Describe(f, []origin.Span{
		{New: 0, Old: 0x1014, Kind: origin.Copied},
		{New: 10, Old: 0x100f, Kind: origin.Copied},
		{New: 14, Old: 0x1000, Kind: origin.Inserted},
	}, make([]byte, 19))
	if err != nil {
		t.Fatal(err)
	}
	if fragment.Lead != 1 || fragment.Trail != m.MarkSize() {
		t.Errorf("the fragment has %d bytes before it and %d after, want one for its entry and a mark",
			fragment.Lead, fragment.Trail)
	}
	for table, want := range map[Table]Rows{
		FrameSize:   {{1, 0}, {15, 16}, {20, 0}, {22, 16}},
		Line:        {{1, 10}, {11, 30}, {15, 21}, {20, 10}, {22, 11}},
		InlineIndex: {{1, None}, {11, 1}, {15, 0}, {22, None}},
		StackMap:    nil,
	} {
		if got := fragment.rows(table); !slices.Equal(got, want) {
			t.Errorf("table %d is %v, want %v", table, got, want)
		}
	}
	if outer, inner := field(fragment.tree, 8), field(fragment.tree, inlinedCallSize+8); outer != 20 || inner != 11 {
		t.Errorf("the marks are at %d and %d, want 20 and 11", outer, inner)
	}
}

func TestShortTableOrStrayMarkIsAnError(t *testing.T) {
	t.Parallel()
	spans := []origin.Span{{Old: 0x1000, Kind: origin.Copied}}
	for name, damaged := range map[string]map[Table]Rows{
		"a short table": {FrameSize: {{8, 0}}, Line: {{7, 1}}},
		"a stray mark":  {FrameSize: {{8, 0}}, InlineIndex: {{8, 0}}},
	} {
		m, f := moduleOf(damaged, 8)
		if _, err := m.NewDescriber().Describe(f, spans, make([]byte, 8)); err == nil {
			t.Errorf("%s passes", name)
		}
	}
}

func TestTablesCountInQuanta(t *testing.T) {
	t.Parallel()
	// Three instructions of four bytes. The last is in an inlined call, whose mark is the second.
	m, f := moduleOf(map[Table]Rows{
		FrameSize:   {{1, 0}, {3, 16}},
		File:        {{3, 0}},
		Line:        {{1, 10}, {2, 11}, {3, 20}},
		InlineIndex: {{2, None}, {3, 0}},
	}, 4)
	m.arch = &isa.Arch{PCQuantum: 4}
	f.End = f.Entry + 12
	if got, want := m.Rows(f, FrameSize, nil), (Rows{{4, 0}, {12, 16}}); !slices.Equal(got, want) {
		t.Fatalf("the frame sizes are %v, want %v", got, want)
	}
	fragment, err := m.NewDescriber().Describe(f, []origin.Span{{Old: 0x1008, Kind: origin.Copied}}, make([]byte, 4))
	if err != nil {
		t.Fatal(err)
	}
	if fragment.Lead != 4 || fragment.Trail != 4 {
		t.Errorf("the fragment has %d bytes before it and %d after, want 4 each", fragment.Lead, fragment.Trail)
	}
	// These are read back as they are stored, without the quantum.
	if got, want := fragment.rows(Line), (Rows{{1, 10}, {2, 20}, {3, 11}}); !slices.Equal(got, want) {
		t.Errorf("the stored lines are %v, want %v", got, want)
	}
}
