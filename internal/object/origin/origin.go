// Package origin holds the map from each new instruction to the old address that it stands for.
// The map is stored in every rewritten program; docs/formats.md describes its bytes.
package origin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// The sections of a rewritten program that other packages look for.
const (
	Section         = ".temper.origins"
	HotSection      = ".temper.hot"
	ColdSection     = ".temper.cold"
	TableSection    = ".temper.tables"
	CountersSection = ".temper.counters"
	HookSection     = ".temper.hook"
)

const (
	magic   = "TEMPERom"
	version = 3
)

// Kind says how the bytes of a span relate to its old address. The values are part of the stored format.
type Kind uint8

// The kinds of span.
const (
	Gap         Kind = iota // never runs
	Copied                  // the instructions from Old on, each as long as its original
	Recoded                 // does the work of the one instruction at Old
	Inserted                // runs just before the instruction at Old
	PastEnd                 // leaves for Old, where the original runs off its last instruction
	Inlined                 // does the work of the call at Old by the callee's own instructions
	InlinedCold             // continues such a span, which alone leads to it, and may call the rest of the callee
	kinds
)

// IsWork reports whether a span stands for some of the original's instructions, and not for the way to one.
func (k Kind) IsWork() bool { return k == Copied || k == Recoded || k == Inlined || k == InlinedCold }

// Span is a run of new code, which ends where the next span starts.
type Span struct {
	New, Old uint32
	Kind     Kind
	Depth    uint8 // how far the stack pointer is below the original's, in bytes
}

// Described returns the old address whose table entries hold at the start of the span.
func (s Span) Described() uint64 {
	if s.Kind == PastEnd {
		return uint64(s.Old) - 1
	}
	return uint64(s.Old)
}

// Map covers all the copies of a program. Its spans ascend, and the last is a Gap.
type Map struct {
	Original     elfimage.Fingerprint
	BuildID      []byte // the original's, if it had one
	Spans        []Span
	InlinedInsts []InlinedInst // ascending
	// Outdated says that a Temper wrote the program whose rules of safety were not yet today's.
	Outdated bool
}

// InlinedInst is an instruction of an inlined call, and the callee's that it stands for. Jumps, padding and the call of
// the rest stand for none.
type InlinedInst struct{ New, Old uint32 }

// InCallee returns the old address of the inlined instruction that starts at a new one.
func (m *Map) InCallee(addr uint64) (old uint64, ok bool) {
	i, ok := slices.BinarySearchFunc(m.InlinedInsts, addr, func(b InlinedInst, addr uint64) int { return cmp.Compare(uint64(b.New), addr) })
	if !ok {
		return 0, false
	}
	return uint64(m.InlinedInsts[i].Old), true
}

// Find returns the index of the span that holds a new address, or -1 when that is in no copy.
func (m *Map) Find(addr uint64) int {
	i := sort.Search(len(m.Spans), func(i int) bool { return uint64(m.Spans[i].New) > addr }) - 1
	if i < 0 || m.Spans[i].Kind == Gap {
		return -1
	}
	return i
}

// Encode returns the stored form of the map. Each field has a column of its own, which compresses best.
func (m *Map) Encode() ([]byte, error) {
	var kindColumn, newColumn, oldColumn []byte
	var previous Span
	for _, s := range m.Spans {
		kindColumn = append(kindColumn, byte(s.Kind)|s.Depth)
		newColumn = wire.AppendUnsigned(newColumn, uint64(s.New-previous.New))
		if s.Kind == Gap {
			s.Old = expectedOld(previous, s.New)
		} else {
			oldColumn = wire.AppendSigned(oldColumn, int64(s.Old)-int64(expectedOld(previous, s.New)))
		}
		previous = s
	}
	b := wire.AppendFixed([]byte(magic), version, 4)
	b = wire.AppendText(append(b, m.Original[:]...), string(m.BuildID))
	for _, column := range [][]byte{kindColumn, newColumn, oldColumn, encodeInlined(m.InlinedInsts)} {
		frame, err := wire.AppendCompressed(nil, column)
		if err != nil {
			return nil, err
		}
		b = wire.AppendText(b, string(frame))
	}
	return b, nil
}

func encodeInlined(list []InlinedInst) []byte {
	column := wire.AppendUnsigned(nil, uint64(len(list)))
	var previous InlinedInst
	for _, b := range list {
		column = wire.AppendUnsigned(column, uint64(b.New-previous.New))
		column = wire.AppendSigned(column, int64(b.Old)-int64(previous.Old))
		previous = b
	}
	return column
}

func decodeInlined(column *wire.Reader) (list []InlinedInst) {
	var previous InlinedInst
	for range column.Count() {
		step := column.Unsigned()
		previous = InlinedInst{previous.New + uint32(step), previous.Old + uint32(column.Signed())}
		if step == 0 || step > elfimage.AddressLimit || previous.New > elfimage.AddressLimit {
			column.Fail()
			return nil
		}
		list = append(list, previous)
	}
	return list
}

// expectedOld is the old address of a span at next that simply goes on from previous.
func expectedOld(previous Span, next uint32) uint32 {
	if previous.Kind == Copied {
		return previous.Old + next - previous.New
	}
	return previous.Old
}

// Decode reads the stored form of a map.
func Decode(data []byte) (*Map, error) {
	damaged := errors.New("the origin map is damaged")
	r := wire.Reader{Data: data}
	if string(r.Bytes(uint64(len(magic)))) != magic {
		return nil, damaged
	}
	v := r.Fixed(4)
	if v < 1 || v > version {
		return nil, fmt.Errorf("the origin map has format version %d, which needs a newer Temper", v)
	}
	m := &Map{Outdated: v < 3}
	copy(m.Original[:], r.Bytes(uint64(len(m.Original))))
	m.BuildID = []byte(r.Text())
	frames := make([][]byte, 4)
	if v == 1 {
		frames = frames[:3]
	}
	for i := range frames {
		frames[i] = r.Bytes(r.Unsigned())
	}
	contents, err := wire.ExpandAll(frames...)
	if err != nil || r.Failed() {
		return nil, damaged
	}
	columns := make([]wire.Reader, len(contents))
	for i, content := range contents {
		columns[i].Data = content
	}
	if v > 1 {
		if m.InlinedInsts = decodeInlined(&columns[3]); columns[3].Failed() {
			return nil, damaged
		}
	}
	kindColumn, newColumn, oldColumn := columns[0].Data, &columns[1], &columns[2]
	// No step is zero, and no other number has a zero byte.
	if len(kindColumn) == 0 || len(kindColumn) > newColumn.Left() || bytes.IndexByte(newColumn.Data, 0) >= 0 {
		return nil, damaged
	}
	m.Spans = make([]Span, len(kindColumn))
	var previous Span
	for i, b := range kindColumn {
		step := newColumn.Unsigned()
		s := Span{New: previous.New + uint32(step), Kind: Kind(b & 7), Depth: b &^ 7}
		if step == 0 || step > elfimage.AddressLimit || s.New > elfimage.AddressLimit || s.Kind >= kinds {
			return nil, damaged
		}
		m.Spans[i] = s
		if s.Old = expectedOld(previous, s.New); s.Kind != Gap {
			s.Old += uint32(oldColumn.Signed())
			m.Spans[i] = s
		}
		previous = s
	}
	if oldColumn.Failed() || previous.Kind != Gap {
		return nil, damaged
	}
	return m, nil
}
