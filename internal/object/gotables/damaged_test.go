package gotables

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/elfimage/elftest"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestSharedTableIsReadOnlyAsFarAsTheFunction(t *testing.T) {
	m := &Module{arch: decode.ArchOf(elf.EM_X86_64), values: append([]byte{0}, bytes.Repeat([]byte{2, 1}, 1000)...)}
	f := &Func{Entry: 100, End: 110, Record: make([]byte, funcSize)}
	f.Record[tableField(Line)] = 1
	if rows := m.Rows(f, Line, nil); len(rows) != 11 {
		t.Errorf("a function of 10 bytes has %d rows", len(rows))
	}
}

// describeWith copies a function of 10 bytes that has the given tables, and room for a large inline tree.
func describeWith(tables map[Table]Rows) error {
	m := &Module{arch: decode.ArchOf(elf.EM_X86_64), values: []byte{0}}
	m.funcBytes = make([]byte, 20_000*inlinedCallSize)
	f := &Func{Entry: 100, End: 110, Record: make([]byte, funcSize+4*3+4*(InlineTree+1))}
	f.Record[funcPCDataCount], f.Record[funcDataCount] = 3, InlineTree+1
	for t, rows := range tables {
		f.Record[tableField(t)] = byte(len(m.values))
		m.values = m.appendRows(m.values, rows)
	}
	_, err := m.NewDescriber().Describe(f, []origin.Span{{Old: 100, Kind: origin.Copied}}, make([]byte, 10))
	return err
}

func TestTablesThatNoCompilerWritesAreRefused(t *testing.T) {
	frames := Rows{{1, 0}, {9, 8}, {10, 0}}
	if err := describeWith(map[Table]Rows{FrameSize: frames, Line: {{10, 7}}}); err != nil {
		t.Fatal(err)
	}
	for what, tables := range map[string]map[Table]Rows{
		"10,000 inlined calls":      {FrameSize: frames, InlineIndex: {{10, 10_000}}},
		"lines for fewer bytes":     {FrameSize: frames, Line: {{9, 7}}},
		"lines for more bytes":      {FrameSize: frames, Line: {{11, 7}}},
		"a frame at its entry":      {FrameSize: {{10, 8}}},
		"a frame of part of a word": {FrameSize: {{1, 0}, {10, 12}}},
		"a negative frame":          {FrameSize: {{1, 0}, {10, -8}}},
	} {
		if describeWith(tables) == nil {
			t.Errorf("a function of 10 bytes with %s is copied", what)
		}
	}
}

// FuzzModule damages the runtime's module, the table's header, and all that describes one function.
func FuzzModule(f *testing.F) {
	if testing.Short() {
		f.Skip("builds a Go program")
	}
	program := filepath.Join(f.TempDir(), "program")
	const source = "../../verify/testdata/gosample"
	testenv.Output(f, testenv.Need(f, "go"), "build", "-ldflags=-s -w", "-o", program, source)
	file, err := os.ReadFile(program)
	if err != nil {
		f.Fatal(err)
	}
	img, err := elfimage.Parse(file)
	if err != nil {
		f.Fatal(err)
	}
	whole, err := Read(img)
	if err != nil {
		f.Fatal(err)
	}
	chosen := slices.IndexFunc(whole.Funcs, func(fn Func) bool { return whole.Name(&fn) == "runtime.main" })
	ranges := rangesOf(whole, chosen)
	elftest.AddEdits(f, ranges)
	f.Fuzz(func(t *testing.T, edits []byte) {
		elftest.Within(t, 16*len(file), func() {
			img, err := elfimage.Parse(elftest.Damage(file, ranges, edits))
			if err != nil {
				t.Fatal(err)
			}
			if m, err := Read(img); err == nil && chosen < len(m.Funcs) {
				readAllOf(m, &m.Funcs[chosen])
			}
		})
	})
}

func rangesOf(m *Module, function int) (ranges []elftest.Range) {
	add := func(addr, size uint64) {
		offset, _ := m.img.Offset(addr, size)
		ranges = append(ranges, elftest.Range{offset, offset + size})
	}
	f := &m.Funcs[function]
	add(m.Addr, m.Fields().End-m.Addr)
	add(m.Table.Start, headerSize)
	add(m.img.Section(".go.buildinfo").Addr, 64)
	add(m.Pointer(Index)+uint64(function)*indexEntrySize, 2*indexEntrySize)
	add(m.Pointer(Records)+uint64(field(m.records, function*indexEntrySize+4)), uint64(len(f.Record)))
	add(m.Pointer(m.FuncData)+uint64(binary.LittleEndian.Uint32(f.FuncData()[4*InlineTree:])), 4*inlinedCallSize)
	for t := range f.Tables() {
		add(m.Pointer(Values)+uint64(field(f.Record, tableField(t))), 32)
	}
	return ranges
}

func readAllOf(m *Module, f *Func) {
	m.MethodSlots()(func(uint64, uint64) bool { return true })
	if f.End == f.Entry || f.End > elfimage.AddressLimit {
		return
	}
	var p Positions
	p.Read(m, f)
	for _, row := range p.inlines {
		p.At(f.Entry + uint64(row.End) - 1)(func(Position) bool { return true })
	}
	whole := []origin.Span{{Old: uint32(f.Entry), Kind: origin.Copied}}
	_, _ = m.NewDescriber().Describe(f, whole, make([]byte, f.End-f.Entry))
}
