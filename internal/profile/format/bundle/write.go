// Package bundle reads and writes the file in which merged profiles are kept, which docs/formats.md describes.
package bundle

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/counts"
)

const (
	magic   = "TEMPERpb"
	version = 2
	// detailsSince is the first version that has the states of samples, and what the calls of a call chain led to.
	detailsSince = 2

	countsPart    = 0
	recordingPart = 1
)

// Encode returns a file that holds the parts. The same parts give the same bytes.
func Encode(parts []profile.Part) ([]byte, error) {
	e := encoder{names: map[string]uint64{}}
	e.length(len(parts))
	for _, part := range parts {
		e.body = wire.AppendFixed(e.body, math.Float64bits(part.Weight), 8)
		if part.Recording != nil {
			e.numbers(recordingPart)
			e.recording(part.Recording)
			continue
		}
		file, err := counts.Encode(part.Profile)
		if err != nil {
			return nil, err
		}
		e.numbers(countsPart)
		e.bytes(file)
	}
	return wire.AppendCompressed(wire.AppendFixed([]byte(magic), version, 4), e.body)
}

type encoder struct {
	body  []byte
	names map[string]uint64
}

func (e *encoder) numbers(values ...uint64) {
	for _, v := range values {
		e.body = wire.AppendUnsigned(e.body, v)
	}
}

func (e *encoder) signed(v int32) { e.body = wire.AppendSigned(e.body, int64(v)) }

func (e *encoder) length(n int) { e.numbers(uint64(n)) }

func (e *encoder) bytes(b []byte) {
	e.length(len(b))
	e.body = append(e.body, b...)
}

// name spells a name only the first time.
func (e *encoder) name(s string) {
	index := e.names[s]
	e.numbers(index)
	if index == 0 {
		e.names[s] = uint64(len(e.names) + 1)
		e.body = wire.AppendText(e.body, s)
	}
}

func writeList[T item](e *encoder, list []T, write func(T)) {
	e.length(len(list))
	for _, v := range list {
		write(v)
	}
}

// item is what a list can hold.
type item interface {
	string | *profile.Module | profile.Place | profile.Pair | profile.Source | profile.Frame | profile.Part |
		profile.State | profile.Outline | profile.OutlineBlock | profile.OutlineCall | profile.OutlineEdge
}

func (e *encoder) recording(r *profile.Recording) {
	e.numbers(r.Samples, r.Branches)
	writeList(e, r.Events, e.name)
	writeList(e, r.Modules, e.module)
}

func (e *encoder) module(m *profile.Module) {
	e.name(m.Path)
	e.bytes(m.BuildID)
	e.numbers(uint64(m.Space))
	writeList(e, m.Symbols, e.name)
	e.places(m.Samples)
	e.places(m.Callers)
	e.states(m.States)
	e.pairs(m.Links)
	e.pairs(m.Branches)
	e.pairs(m.Runs)
	writeList(e, m.Sources, e.source)
	writeList(e, m.Outlines, e.outline)
}

func (e *encoder) places(counted map[profile.Place]uint64) {
	var last profile.Place
	writeList(e, slices.Sorted(maps.Keys(counted)), func(p profile.Place) {
		e.numbers(uint64(p-last), counted[p])
		last = p
	})
}

func (e *encoder) states(counted map[profile.State]uint64) {
	var last profile.Place
	order := func(a, b profile.State) int {
		return cmp.Or(cmp.Compare(a.Place, b.Place), cmp.Compare(a.Flags, b.Flags))
	}
	writeList(e, slices.SortedFunc(maps.Keys(counted), order), func(s profile.State) {
		e.numbers(uint64(s.Place-last), uint64(s.Flags), counted[s])
		last = s.Place
	})
}

func (e *encoder) pairs(counted map[profile.Pair]uint64) {
	var last profile.Place
	order := func(a, b profile.Pair) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) }
	writeList(e, slices.SortedFunc(maps.Keys(counted), order), func(p profile.Pair) {
		e.numbers(uint64(p.From - last))
		e.body = wire.AppendSigned(e.body, int64(p.To-p.From))
		e.numbers(counted[p])
		last = p.From
	})
}

func (e *encoder) source(s profile.Source) {
	e.numbers(uint64(s.Place), s.Samples, s.Callers)
	writeList(e, s.Frames, func(f profile.Frame) {
		e.name(f.Function)
		e.signed(f.Line)
		e.signed(f.FirstLine)
	})
	writeList(e, slices.Sorted(maps.Keys(s.Callees)), func(function string) {
		e.name(function)
		e.numbers(s.Callees[function])
	})
}

func (e *encoder) outline(o profile.Outline) {
	var depthFirst uint64
	if o.DepthFirst {
		depthFirst = 1
	}
	e.name(o.Name)
	e.numbers(o.Entered, uint64(o.AllBlocks), depthFirst)
	writeList(e, o.Blocks, e.block)
}

func (e *encoder) block(b profile.OutlineBlock) {
	e.numbers(uint64(b.ID), uint64(b.Instrs))
	e.signed(b.Offset)
	e.numbers(b.Samples, b.Entered)
	writeList(e, b.Calls, func(c profile.OutlineCall) {
		e.name(c.Callee)
		e.numbers(uint64(c.Offset), c.Count)
	})
	writeList(e, b.Successors, func(s profile.OutlineEdge) { e.numbers(uint64(s.To), s.Count) })
}
