package origin

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

const (
	magic   = "TEMPERom"
	version = 3

	firstWithInlining = 2 // the version that added the column of inlined instructions
	firstUpToDate     = 3 // see Map.Outdated

	kindBits = 7 // of a byte in the column of kinds; the depth, a multiple of 8, has the others
)

// Encode returns the stored form of the map. Each field has a column of its own, which compresses best.
func (m *Map) Encode() ([]byte, error) {
	b := wire.AppendFixed([]byte(magic), version, 4)
	b = append(b, m.Original[:]...)
	b = wire.AppendText(b, string(m.BuildID))
	kindColumn, newColumn, oldColumn := encodeSpans(m.Spans)
	for _, column := range [][]byte{kindColumn, newColumn, oldColumn, encodeInlined(m.InlinedInsts)} {
		frame, err := wire.AppendCompressed(nil, column)
		if err != nil {
			return nil, err
		}
		b = wire.AppendText(b, string(frame))
	}
	return b, nil
}

func encodeSpans(spans []Span) (kindColumn, newColumn, oldColumn []byte) {
	var previous Span
	for _, s := range spans {
		kindColumn = append(kindColumn, byte(s.Kind)|s.Depth)
		newColumn = wire.AppendUnsigned(newColumn, uint64(s.New-previous.New))
		expected := expectedOld(previous, s.New)
		if s.Kind == Gap {
			s.Old = expected
		} else {
			oldColumn = wire.AppendSigned(oldColumn, int64(s.Old)-int64(expected))
		}
		previous = s
	}
	return kindColumn, newColumn, oldColumn
}

// expectedOld is the old address of a span at next that simply goes on from previous.
func expectedOld(previous Span, next uint32) uint32 {
	if previous.Kind == Copied {
		return previous.Old + next - previous.New
	}
	return previous.Old
}

func encodeInlined(list []InlinedInst) []byte {
	column := wire.AppendUnsigned(nil, uint64(len(list)))
	var previous InlinedInst
	for _, in := range list {
		column = wire.AppendUnsigned(column, uint64(in.New-previous.New))
		column = wire.AppendSigned(column, int64(in.Old)-int64(previous.Old))
		previous = in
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
	m := &Map{Outdated: stored < firstUpToDate}
	copy(m.Original[:], r.Bytes(uint64(len(m.Original))))
	m.BuildID = []byte(r.Text())
	frames := make([][]byte, 4)
	if stored < firstWithInlining {
		frames = frames[:3]
	}
	for i := range frames {
		frames[i] = r.Bytes(r.Unsigned())
	}
	columns, err := wire.ExpandAll(frames...)
	if err != nil || r.Failed() {
		return nil, damaged
	}
	var ok bool
	m.Spans, ok = decodeSpans(columns[0], columns[1], columns[2])
	if ok && stored >= firstWithInlining {
		m.InlinedInsts, ok = decodeInlined(columns[3])
	}
	if !ok {
		return nil, damaged
	}
	return m, nil
}

func decodeSpans(kindColumn, newColumn, oldColumn []byte) (spans []Span, ok bool) {
	// No step is zero, and no other number has a zero byte.
	if len(kindColumn) == 0 || len(kindColumn) > len(newColumn) || bytes.IndexByte(newColumn, 0) >= 0 {
		return nil, false
	}
	steps, olds := wire.Reader{Data: newColumn}, wire.Reader{Data: oldColumn}
	spans = make([]Span, len(kindColumn))
	var previous Span
	for i, b := range kindColumn {
		addr, ok := nextAddress(&steps, previous.New)
		s := Span{New: addr, Kind: Kind(b & kindBits), Depth: b &^ kindBits}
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
