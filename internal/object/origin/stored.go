package origin

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

const (
	magic   = "TEMPERom"
	version = 4

	firstWithInlining = 2 // the version that added the column of inlined instructions
	firstUpToDate     = 3 // see Map.Outdated
	firstWithContexts = 4

	olderKindBits = 7 // of a byte in the column of kinds, before version 4; the depth, a multiple of 8, had the others
)

// The columns. Each field of the spans has its own, which compresses best.
const (
	kindColumn = iota
	newColumn
	oldColumn
	callsColumn // the contexts or, before version 4, the inlined instructions
	depthColumn
	contextColumn
	columns
)

// Encode returns the stored form of the map.
func (m *Map) Encode() ([]byte, error) {
	b := wire.AppendFixed([]byte(magic), version, 4)
	b = wire.AppendFixed(b, uint64(m.Machine), 2)
	b = append(b, m.Original[:]...)
	b = wire.AppendText(b, string(m.BuildID))
	encoded := encodeSpans(m.Spans)
	encoded[callsColumn] = encodeContexts(m.Contexts)
	for _, column := range encoded {
		frame, err := wire.AppendCompressed(nil, column)
		if err != nil {
			return nil, err
		}
		b = wire.AppendText(b, string(frame))
	}
	return b, nil
}

func encodeSpans(spans []Span) (c [columns][]byte) {
	var previous Span
	for _, s := range spans {
		c[kindColumn] = append(c[kindColumn], byte(s.Kind))
		c[depthColumn] = append(c[depthColumn], s.Depth)
		c[newColumn] = wire.AppendUnsigned(c[newColumn], uint64(s.New-previous.New))
		expected := expectedOld(previous, s.New)
		if s.Kind == Gap {
			s.Old, s.Context = expected, previous.Context
		} else {
			c[oldColumn] = wire.AppendSigned(c[oldColumn], int64(s.Old)-int64(expected))
			c[contextColumn] = appendContextChange(c[contextColumn], previous.Context, s.Context)
		}
		previous = s
	}
	return c
}

// appendContextChange appends zero if the context stays, and else one more than the new one.
func appendContextChange(column []byte, from, to ContextID) []byte {
	if from == to {
		return append(column, 0)
	}
	return wire.AppendUnsigned(column, uint64(to)+1)
}

// expectedOld is the old address of a span at next that simply goes on from previous.
func expectedOld(previous Span, next uint32) uint32 {
	if previous.Kind == Copied {
		return previous.Old + next - previous.New
	}
	return previous.Old
}

func encodeContexts(contexts []Context) []byte {
	column := wire.AppendUnsigned(nil, uint64(len(contexts)))
	var previous Context
	for _, c := range contexts {
		column = wire.AppendSigned(column, int64(c.Call)-int64(previous.Call))
		column = wire.AppendUnsigned(column, uint64(c.Parent))
		previous = c
	}
	return column
}

// Decode reads the stored form of a map.
func Decode(data []byte) (*Map, error) {
	damaged := errors.New("the origin map is damaged")
	r := wire.Reader{Data: data}
	start := r.Bytes(uint64(len(magic)))
	if string(start) != magic {
		return nil, damaged
	}
	stored := r.Fixed(4)
	if stored < 1 || stored > version {
		return nil, fmt.Errorf("the origin map has format version %d, which needs a newer Temper", stored)
	}
	m := &Map{Machine: elf.EM_X86_64, Outdated: stored < firstUpToDate}
	if stored >= firstWithContexts {
		m.Machine = elf.Machine(r.Fixed(2))
	}
	copy(m.Original[:], r.Bytes(uint64(len(m.Original))))
	m.BuildID = []byte(r.Text())
	frames := make([][]byte, columnsOf(stored))
	for i := range frames {
		frames[i] = r.Bytes(r.Unsigned())
	}
	expanded, err := wire.ExpandAll(frames...)
	if err != nil || r.Failed() || !m.decodeColumns(stored, expanded) {
		return nil, damaged
	}
	return m, nil
}

// columnsOf returns how many columns a version has.
func columnsOf(stored uint64) int {
	switch {
	case stored < firstWithInlining:
		return callsColumn
	case stored < firstWithContexts:
		return depthColumn
	}
	return columns
}

func (m *Map) decodeColumns(stored uint64, c [][]byte) (ok bool) {
	if stored < firstWithContexts {
		return m.decodeOlderColumns(stored, c)
	}
	if m.Spans, ok = decodeSpans(c[kindColumn], c[depthColumn], c[newColumn], c[oldColumn]); !ok {
		return false
	}
	m.Contexts, ok = decodeContexts(c[callsColumn])
	return ok && m.decodeSpanContexts(c[contextColumn]) && hasKindsOfItsVersion(m.Spans)
}

func (m *Map) decodeOlderColumns(stored uint64, c [][]byte) (ok bool) {
	kindBytes, depths := c[kindColumn], make([]byte, len(c[kindColumn]))
	for i, b := range kindBytes {
		kindBytes[i], depths[i] = b&olderKindBits, b&^olderKindBits
		if Kind(kindBytes[i]) > InlinedCold {
			return false
		}
	}
	m.Spans, ok = decodeSpans(kindBytes, depths, c[newColumn], c[oldColumn])
	if ok && stored >= firstWithInlining {
		m.InlinedInsts, ok = decodeInlined(c[callsColumn])
	}
	return ok
}

func decodeSpans(kindBytes, depths, news, oldSteps []byte) (spans []Span, ok bool) {
	// No step is zero, and no other number has a zero byte.
	count := len(kindBytes)
	if count == 0 || count != len(depths) || count > len(news) || bytes.IndexByte(news, 0) >= 0 {
		return nil, false
	}
	steps, olds := wire.Reader{Data: news}, wire.Reader{Data: oldSteps}
	spans = make([]Span, count)
	var previous Span
	for i, b := range kindBytes {
		addr, ok := nextAddress(&steps, previous.New)
		s := Span{New: addr, Kind: Kind(b), Depth: depths[i]}
		if !ok || s.Kind >= kinds {
			return nil, false
		}
		spans[i] = s // a gap keeps no old address, though the next span's counts from one
		s.Old = expectedOld(previous, s.New)
		if s.Kind != Gap {
			s.Old += uint32(olds.Signed())
			spans[i] = s
		}
		previous = s
	}
	return spans, !olds.Failed() && previous.Kind == Gap
}

func decodeContexts(column []byte) (contexts []Context, ok bool) {
	r := wire.Reader{Data: column}
	call := uint32(0)
	for range r.Count() {
		call += uint32(r.Signed())
		parent := r.Unsigned()
		if parent > uint64(len(contexts)) {
			return nil, false
		}
		contexts = append(contexts, Context{Call: call, Parent: ContextID(parent)})
	}
	return contexts, !r.Failed()
}

func (m *Map) decodeSpanContexts(column []byte) (ok bool) {
	r := wire.Reader{Data: column}
	context := NoContext
	for i := range m.Spans {
		if m.Spans[i].Kind == Gap {
			continue
		}
		switch change := r.Unsigned(); {
		case change > uint64(len(m.Contexts))+1:
			return false
		case change > 0:
			context = ContextID(change - 1)
		}
		m.Spans[i].Context = context
	}
	return !r.Failed()
}

// hasKindsOfItsVersion reports whether the spans of a version with contexts are of its kinds, and ThunkOf can be asked.
func hasKindsOfItsVersion(spans []Span) bool {
	for i, s := range spans {
		lacksThunk := s.Kind == CallsThunk && !startsWithJumpAndThunk(spans[i+1:])
		if s.Kind == Inlined || s.Kind == InlinedCold || lacksThunk {
			return false
		}
	}
	return true
}

// startsWithJumpAndThunk allows for a call that ends its function, whose return address leads past the end.
func startsWithJumpAndThunk(spans []Span) bool {
	return (spans[0].Kind == Inserted || spans[0].Kind == PastEnd) && spans[1].Kind == Inserted
}

func decodeInlined(column []byte) (list []InlinedInst, ok bool) {
	r := wire.Reader{Data: column}
	var previous InlinedInst
	for range r.Count() {
		addr, ok := nextAddress(&r, previous.New)
		if !ok {
			return nil, false
		}
		previous = InlinedInst{New: addr, Old: previous.Old + uint32(r.Signed())}
		list = append(list, previous)
	}
	return list, !r.Failed()
}

// nextAddress reads the step from one new address to a higher one.
func nextAddress(r *wire.Reader, previous uint32) (addr uint32, ok bool) {
	step := r.Unsigned()
	addr = previous + uint32(step)
	return addr, step != 0 && step <= elfimage.AddressLimit && addr <= elfimage.AddressLimit
}
