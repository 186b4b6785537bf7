package gotables

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/object/origin"
)

// Fragment is a piece of a function's copy with tables of its own.
// The runtime takes it for a function of the same name.
type Fragment struct {
	Func *Func
	// Addr is where its Size bytes of code lie, and is set before Rebuild.
	Addr uint64
	Size uint32
	// Lead and Trail count the bytes before and after the code that never run, but that its tables cover.
	Lead, Trail uint32
	// Offset is where it starts in the code that was described.
	Offset   uint32
	Shortage Shortage

	resume uint32   // where a recovered panic goes on, counted from the lead, or zero
	values []byte   // the encoded tables, one after another
	ends   []uint32 // of each, in values
	tree   []byte
}

// Describer makes the tables of one fragment after another, and reuses its slices.
type Describer struct {
	module   *Module
	loaded   *Func
	old, now []Rows // by table
	spans    []span // those that the new tables are being extended over
	encoded  []byte
	marks    marker
	added    addedCode
}

// span has its source as offsets in the function, which are worked out once for all the tables.
type span struct {
	origin.Extent
	sourceStart, sourceEnd uint32
	isUnsafe               bool // preemption is forbidden here, whatever the source allows
}

// NewDescriber returns a Describer, which one goroutine may use.
func (m *Module) NewDescriber() *Describer {
	marks := marker{size: m.MarkSize(), step: m.quantum(), waiting: map[position]int32{}}
	return &Describer{module: m, marks: marks}
}

// LeadSize returns how many bytes stand for the entry before a fragment that does not start with it.
func (m *Module) LeadSize() uint32 { return m.quantum() }

// Describe gives each byte of a piece of new code the table values of its origin in f. The spans count from the
// code's start. If f has a [Func.Resume], the code must end in a long jump there.
func (d *Describer) Describe(f *Func, spans []origin.Span, code []byte) (*Fragment, error) {
	size := uint32(len(code))
	return d.describe(&run{f: f, spans: spans, end: size, total: size, code: code})
}

func (d *Describer) describe(r *run) (*Fragment, error) {
	if err := d.load(r.f); err != nil {
		return nil, err
	}
	fragment := &Fragment{Func: r.f, Offset: r.start, Size: r.end - r.start, ends: make([]uint32, len(d.old))}
	// A function's first byte names it, and tools take its line for the function's.
	if r.start == 0 && uint64(r.spans[0].Old) != r.f.Entry {
		fragment.Lead = d.module.LeadSize()
	}
	d.mapCode(r, fragment.Lead)
	if err := d.markInCode(); err != nil {
		return nil, err
	}
	if r.isLast() {
		fragment.Trail = d.markAfterCode(fragment.Lead + fragment.Size)
	} else {
		fragment.Shortage = Shortage{Marks: d.markInsideInstructions(r, fragment.Lead), AtEnd: d.endsTooSoon(r)}
	}
	fragment.tree = d.encodeTree()
	if r.f.Resume() != 0 {
		fragment.resume = fragment.Lead + r.total - r.start - uint32(d.module.arch.PatchLen)
		d.reachResume(fragment.resume)
	}

	d.encoded = d.encoded[:0]
	for t, rows := range d.now {
		d.encoded = d.module.appendRows(d.encoded, rows)
		fragment.ends[t] = uint32(len(d.encoded))
	}
	fragment.values = slices.Clone(d.encoded)
	return fragment, nil
}

// mapCode starts the new tables, with the values for a run and its lead.
func (d *Describer) mapCode(r *run, lead uint32) {
	d.spans = d.spans[:0]
	if lead > 0 {
		d.addUnreached(0, lead, 0)
	}
	if d.module.arch.GoUnsaved != 0 {
		d.addSpansWithUnsaved(r, lead)
	} else {
		d.addSpans(r, lead)
	}
	for t := range d.now {
		d.now[t] = d.now[t][:0]
	}
	d.mapSpans()
	if r.start > 0 && d.lendsFirstByte(r) {
		d.lend(0, d.module.LeadSize(), 0)
	}
}

// addSpans forbids preemption where inserted code has pushed bytes, since no stack map describes those, and where the
// caller's code stands for a callee that is half done.
func (d *Describer) addSpans(r *run, lead uint32) {
	for s := range r.extents(lead) {
		for part := range s.Parts(nil) { // Go code has no thunks
			d.addSpan(part, part.Depth > 0 || part.Kind == origin.CallsRest)
		}
	}
}

// reachResume extends the table of stack maps to the place where a recovered panic goes on, which may be in a later
// run. After a fault, the collector looks there for what the frame keeps alive.
func (d *Describer) reachResume(resume uint32) {
	if rows := d.now[StackMap]; resume >= rows.Len() {
		value := d.old[StackMap].At(uint32(d.loaded.Resume() - d.loaded.Entry))
		d.now[StackMap] = rows.extend(resume+d.module.quantum(), value)
	}
}

// addUnreached adds a span for bytes that never run, and have the values of one offset in the function.
func (d *Describer) addUnreached(start, end, offset uint32) {
	s := origin.Span{New: start, Old: uint32(d.loaded.Entry) + offset, Kind: origin.Inserted}
	d.addSpan(origin.Extent{Span: s, End: end}, false)
}

func (d *Describer) addSpan(e origin.Extent, isUnsafe bool) {
	start, end := e.Source()
	entry := d.loaded.Entry
	d.spans = append(d.spans, span{e, uint32(start - entry), uint32(end - entry), isUnsafe})
}

func (d *Describer) load(f *Func) error {
	if f == d.loaded {
		return nil
	}
	n := int(max(f.Tables(), InlineIndex+1))
	d.loaded = f
	d.old = slices.Grow(d.old[:0], n)[:n]
	d.now = slices.Grow(d.now[:0], n)[:n]
	size := uint32(f.End - f.Entry)
	for t := range d.old {
		rows := d.module.Rows(f, Table(t), d.old[t])
		if len(rows) == 0 {
			rows = append(rows, Row{size, None})
		}
		d.old[t] = rows
		if rows.Len() != size { // the compiler makes every table as long as the function
			return d.damaged("a pc table")
		}
	}
	if !areFrameSizes(d.old[FrameSize]) {
		return d.damaged("a table of frame sizes")
	}
	d.old[UnsafePoint] = d.module.withoutRestarts(d.old[UnsafePoint])
	return nil
}

// areFrameSizes reports whether rows can be those of compiled code, which starts with no frame and pushes
// whole words.
func areFrameSizes(rows Rows) bool {
	isOdd := func(row Row) bool { return row.Value < 0 || row.Value%wordSize != 0 }
	return rows[0].Value == 0 && !slices.ContainsFunc(rows, isOdd)
}

func (d *Describer) damaged(what string) error {
	f := d.loaded
	d.loaded = nil
	return fmt.Errorf("the Go function at %#x has %s that is damaged", f.Entry, what)
}

// mapSpans extends every new table over d.spans.
func (d *Describer) mapSpans() {
	for t, old := range d.old {
		now, row := d.now[t], 0
		for i := range d.spans {
			s := &d.spans[i]
			// Most spans start in the row where the one before ended.
			if s.sourceStart >= old[row].End || row > 0 && s.sourceStart < old[row-1].End {
				row = old.Find(s.sourceStart)
			}
			for ; old[row].End < s.sourceEnd; row++ {
				boundary := s.Project(d.loaded.Entry + uint64(old[row].End))
				now = now.extend(uint32(boundary), old[row].Value)
			}
			now = now.extend(s.End, s.adjust(Table(t), old[row].Value))
		}
		d.now[t] = now
	}
}

// adjust returns a table's value in the span, given that of its origin.
func (s *span) adjust(t Table, value int32) int32 {
	switch {
	case t == FrameSize:
		return value + int32(s.Depth)
	case t == UnsafePoint && s.isUnsafe:
		return Unsafe
	}
	return value
}

// appendRecord appends the fragment's runtime._func, but for the place of its inline tree.
// store puts a table among the others and returns its offset.
func (f *Fragment) appendRecord(b []byte, entry uint32, store func([]byte) uint32) []byte {
	tables := Table(len(f.ends))
	for tables > UnsafePoint && f.ends[tables-1] == f.ends[tables-2] {
		tables--
	}
	start := len(b)
	b = append(b, f.Func.Record[:funcSize]...)
	b = append(b, make([]byte, 4*(tables-UnsafePoint))...)
	b = append(b, f.Func.FuncData()...)
	record := b[start:]
	set := func(offset int, value uint32) { binary.LittleEndian.PutUint32(record[offset:], value) }
	set(funcEntry, entry)
	set(funcPCDataCount, uint32(tables-UnsafePoint))
	set(funcDeferReturn, f.resume)
	from := uint32(0)
	for t, end := range f.ends[:tables] {
		set(tableField(Table(t)), store(f.values[from:end]))
		from = end
	}
	return b
}
