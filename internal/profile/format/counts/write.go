// Package counts reads and writes Temper's own profile format, which docs/formats.md describes.
//
// A file is a head that never changes, with a description of the program's graphs, and then an array of counters
// that a counting copy maps into its memory.
package counts

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/profile"
)

const (
	magic   = "TEMPERct"
	version = 3

	// HeaderSize is the length of the header. Two files with the same header have counters that mean the same.
	HeaderSize = 56
	// CounterSize is the length of a counter.
	CounterSize = 8
	// leastPadding is the unit to which the head and the counters are padded in a file that no counting copy maps.
	leastPadding = 4096
)

type header struct {
	Magic           [8]byte
	Version         uint32
	DescriptionSize uint32
	Build           elfimage.Fingerprint
	DescriptionHash uint64
	CountersAt      uint64
	Counters        uint64
}

// Source says where an edge's count comes from. The values are part of the format.
type Source uint8

// The sources. A block's count is the sum of the edges into it, so that nothing that ran can come out as zero.
const (
	Unknown Source = iota
	Counter        // the next counter of the file
	Block          // the count of the edge's source; only for an edge that goes forwards or outside
	// Onward is the sum of the edges out of the edge's target, each of which has a counter or is Onward too.
	// It is only for an edge that goes forwards, and is the only way to its target.
	Onward
	// Leaks may be added to Counter or Block. If the edge ran, so did code that is not counted,
	// and the function's zeros are unknown.
	Leaks Source = 4
)

// Describe appends the description of a function. If it is partial, its zeros are unknown whatever runs.
// Each site takes a counter, after those of the edges.
func Describe(b []byte, f *profile.Function, sources []Source, partial bool, sites ...Site) []byte {
	flags := byte(oneIf(partial)) | byte(f.Basis)<<basisShift | signatureFlags(f.Signature)
	flags |= byte(hasSites*oneIf(len(sites) > 0) | hasTargets*oneIf(len(f.Targets) > 0))
	b = wire.AppendUnsigned(b, f.Addr)
	b = wire.AppendText(b, f.Name)
	b = append(b, flags)
	b = wire.AppendUnsigned(b, uint64(len(f.Blocks)))
	next := f.Addr
	for _, block := range f.Blocks {
		b = wire.AppendSigned(b, int64(block.Addr-next))
		b = wire.AppendUnsigned(b, uint64(block.Size))
		b = wire.AppendUnsigned(b, uint64(block.Instrs))
		next = block.Addr + uint64(block.Size)
	}
	b = wire.AppendUnsigned(b, uint64(len(f.Edges)))
	from := int32(profile.Outside)
	for i, e := range f.Edges {
		b = wire.AppendUnsigned(b, uint64(e.From-from)<<4|uint64(sources[i])<<1|oneIf(e.To == profile.Outside))
		from = e.From
		if e.To == profile.Outside {
			b = wire.AppendSigned(b, int64(e.Target-f.Addr))
		} else {
			b = wire.AppendSigned(b, int64(e.To-from))
		}
	}
	b = wire.AppendUnsigned(b, uint64(len(f.Calls)))
	block := int32(0)
	for _, call := range f.Calls {
		b = wire.AppendUnsigned(b, uint64(call.Block-block))
		block = call.Block
		b = wire.AppendUnsigned(b, call.Addr-f.Blocks[block].Addr)
		b = wire.AppendUnsigned(b, call.Target)
	}
	if f.Signature != nil {
		b = appendSignature(b, f.Signature, flags)
	}
	if flags&hasSites != 0 {
		b = appendSites(b, f, sites)
	}
	if flags&hasTargets != 0 {
		b = appendTargets(b, f)
	}
	return b
}

func oneIf(condition bool) uint64 {
	if condition {
		return 1
	}
	return 0
}

// Layout is the shape of a file: its head, then zeros up to Size.
type Layout struct {
	Head []byte
	// CountersAt and Size are multiples of 4 KiB.
	CountersAt, Size uint64
	Table            Table
}

// NewLayout returns the layout for the given descriptions of functions, which have that many counters in all.
func NewLayout(program profile.Program, functions [][]byte, counters int) (*Layout, error) {
	return newLayout(program, profile.CountsKind, functions, counters, leastPadding)
}

// NewLayoutWithTable is NewLayout for functions that have that many sites. The counters take whole pages of a size,
// so that a counting copy can map them.
func NewLayoutWithTable(
	program profile.Program, functions [][]byte, counters, sites int, pageSize uint64,
) (*Layout, error) {
	table := NewTable(counters, sites)
	l, err := newLayout(program, profile.CountsKind, functions, max(counters, table.First+table.Len()), pageSize)
	if err != nil {
		return nil, err
	}
	l.Table = table
	return l, nil
}

// SummableSize returns how many bytes from CountersAt on hold numbers that add up, as the slots of the table do not.
func (l *Layout) SummableSize() uint64 {
	if l.Table.Len() == 0 {
		return l.Size - l.CountersAt
	}
	return uint64(l.Table.First) * CounterSize
}

func newLayout(
	program profile.Program, kind profile.Kind, functions [][]byte, counters int, pageSize uint64,
) (*Layout, error) {
	size := 0
	for _, f := range functions {
		size += len(f)
	}
	description := make([]byte, 0, size+1024)
	description = wire.AppendText(description, program.Name)
	description = wire.AppendText(description, string(program.BuildID))
	description = append(description, byte(kind))
	for _, f := range functions {
		description = append(description, f...)
	}
	head, err := wire.AppendCompressed(make([]byte, HeaderSize), description)
	if err != nil {
		return nil, err
	}
	l := &Layout{Head: head, CountersAt: elfimage.AlignUp(uint64(len(head)), pageSize)}
	l.Size = l.CountersAt + elfimage.AlignUp(uint64(max(counters, 1)*CounterSize), pageSize)
	_, err = binary.Encode(head, binary.LittleEndian, header{
		Magic:           [8]byte([]byte(magic)),
		Version:         version,
		DescriptionSize: uint32(len(head) - HeaderSize),
		Build:           program.Build,
		DescriptionHash: xxh3.Hash(description),
		CountersAt:      l.CountersAt,
		Counters:        uint64(counters),
	})
	return l, err
}

// Empty returns a file in which nothing has been counted.
func (l *Layout) Empty() []byte {
	file := make([]byte, l.Size)
	copy(file, l.Head)
	return file
}

// Encode returns a file that holds the counts of a profile's edges, from which those of its blocks follow.
func Encode(p *profile.Profile) ([]byte, error) {
	var descriptions [][]byte
	var counters []byte
	for i := range p.Functions {
		f := &p.Functions[i]
		// Readers drop a function that did not run, and IsLive takes one for the mark of a counting copy.
		if !slices.ContainsFunc(f.Edges, func(e profile.Edge) bool { return e.Count.Known && e.Count.Value > 0 }) {
			continue
		}
		sources := make([]Source, len(f.Edges))
		for j, e := range f.Edges {
			if e.Count.Known {
				sources[j] = Counter
				counters = binary.LittleEndian.AppendUint64(counters, e.Count.Value)
			}
		}
		descriptions = append(descriptions, Describe(nil, f, sources, false))
	}
	l, err := newLayout(p.Program, p.Kind, descriptions, len(counters)/CounterSize, leastPadding)
	if err != nil {
		return nil, err
	}
	file := l.Empty()
	copy(file[l.CountersAt:], counters)
	return file, nil
}
