package bundle

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/counts"
	"github.com/temper-opt/temper/internal/wire"
)

const (
	// maxMemory bounds what a file is decoded to, since a byte of its body can stand for a hundred.
	maxMemory = 2 << 30
	// These are estimates, in bytes.
	moduleMemory, mapEntryMemory = 400, 48
)

// Matches reports whether a file that starts with head is a bundle.
func Matches(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

// Decode reads a file. An error reads as the rest of a sentence that starts with the file's name.
func Decode(file []byte) (*profile.File, error) {
	header := wire.Reader{Data: file, At: len(magic)}
	switch v := header.Fixed(4); {
	case !Matches(file):
		return nil, errors.New("is not a merged profile")
	case header.Left() == 0:
		return nil, fmt.Errorf("is truncated at offset %d; copy it again", len(file))
	case v != version:
		return nil, fmt.Errorf("has format version %d, which needs a newer Temper", v)
	}
	body, err := wire.Expand(file[header.At:])
	if err != nil {
		return nil, fmt.Errorf("is damaged, or truncated at offset %d (%w); copy it again", len(file), err)
	}
	return decodeBody(body)
}

func decodeBody(body []byte) (*profile.File, error) {
	d := decoder{Reader: wire.Reader{Data: body}}
	parts := readList(&d, d.part)
	switch {
	case d.err != nil:
		return nil, d.err
	case d.Failed() || d.Left() > 0 || len(parts) == 0:
		return nil, errors.New("is damaged; merge its profiles again")
	}
	return &profile.File{Format: "temper", Parts: parts}, nil
}

type decoder struct {
	wire.Reader
	names  []string
	memory uint64
	err    error // says more than that it failed
}

func (d *decoder) require(condition bool) {
	if !condition {
		d.Fail()
	}
}

// afford accounts for items of a size, and returns their number, or zero if they are too many.
func (d *decoder) afford(items int, size uintptr) int {
	if d.memory += uint64(items) * uint64(size); d.memory > maxMemory {
		d.err = errors.New("needs more than 2 GiB of memory, which is the limit for a merged profile")
		d.Fail()
		return 0
	}
	return items
}

func (d *decoder) upTo(limit uint64) uint64 {
	v := d.Unsigned()
	d.require(v <= limit)
	return v
}

func (d *decoder) name() string {
	index := d.upTo(uint64(len(d.names)))
	switch {
	case d.Failed():
		return ""
	case index > 0:
		return d.names[index-1]
	}
	name := d.Text()
	d.afford(1, uintptr(len(name))+unsafe.Sizeof(name))
	d.names = append(d.names, name)
	return name
}

func readList[T item](d *decoder, read func() T) (list []T) {
	var one T
	for n := d.afford(d.Count(), unsafe.Sizeof(one)); n > 0 && !d.Failed(); n-- {
		list = append(list, read())
	}
	return list
}

func (d *decoder) part() profile.Part {
	part := profile.Part{Weight: math.Float64frombits(d.Fixed(8))}
	d.require(part.Weight > 0 && part.Weight <= math.MaxFloat64)
	if d.upTo(recordingPart) == recordingPart {
		part.Recording = &profile.Recording{Samples: d.Unsigned(), Branches: d.Unsigned(), Events: readList(d, d.name), Modules: readList(d, d.module)}
	} else {
		part.Profile = d.counts()
	}
	return part
}

func (d *decoder) counts() *profile.Profile {
	file := d.Bytes(d.Unsigned())
	if d.Failed() {
		return nil
	}
	p, err := counts.Decode(file)
	if err != nil {
		d.err = fmt.Errorf("holds a counts file that %w", err)
		d.Fail()
		return nil
	}
	for _, f := range p.Functions {
		d.afford(1, unsafe.Sizeof(f)+uintptr(len(f.Name)))
		d.afford(len(f.Blocks)+len(f.Edges)+len(f.Calls), unsafe.Sizeof(profile.Block{}))
	}
	return p
}

func (d *decoder) module() *profile.Module {
	d.afford(1, moduleMemory)
	m := profile.NewModule(d.name(), append([]byte(nil), d.Bytes(d.Unsigned())...), profile.Space(d.upTo(uint64(profile.Symbols))))
	m.Symbols = readList(d, d.name)
	d.places(m, m.Samples)
	d.places(m, m.Callers)
	d.pairs(m, m.Branches)
	d.pairs(m, m.Runs)
	m.Sources = readList(d, func() profile.Source { return d.source(m) })
	m.Outlines = readList(d, d.outline)
	return m
}

// within returns a place, and fails if that is in a symbol that the module lacks.
func (d *decoder) within(m *profile.Module, p profile.Place) profile.Place {
	symbol, _ := p.Symbol()
	d.require(m.Space != profile.Symbols || p == profile.Elsewhere || symbol < len(m.Symbols))
	return p
}

func (d *decoder) places(m *profile.Module, seen map[profile.Place]uint64) {
	var at profile.Place
	for n := d.afford(d.Count(), mapEntryMemory); n > 0 && !d.Failed(); n-- {
		at = d.within(m, at+profile.Place(d.Unsigned()))
		seen[at] = d.Unsigned()
	}
}

func (d *decoder) pairs(m *profile.Module, seen map[profile.Pair]uint64) {
	var at profile.Pair
	for n := d.afford(d.Count(), mapEntryMemory); n > 0 && !d.Failed(); n-- {
		at.From = d.within(m, at.From+profile.Place(d.Unsigned()))
		at.To = d.within(m, at.From+profile.Place(d.Signed()))
		seen[at] = d.Unsigned()
	}
}

func (d *decoder) source(m *profile.Module) profile.Source {
	s := profile.Source{Place: d.within(m, profile.Place(d.Unsigned())), Samples: d.Unsigned(), Callers: d.Unsigned()}
	s.Frames = readList(d, func() profile.Frame {
		return profile.Frame{Function: d.name(), Line: int32(d.Signed()), FirstLine: int32(d.Signed())}
	})
	d.require(len(s.Frames) > 0)
	return s
}

func (d *decoder) outline() profile.Outline {
	o := profile.Outline{
		Name: d.name(), Entered: d.Unsigned(), AllBlocks: int(d.upTo(math.MaxInt32)), DepthWise: d.upTo(1) == 1, Blocks: readList(d, d.block),
	}
	d.require(o.IsValid())
	return o
}

func (d *decoder) block() profile.OutlineBlock {
	b := profile.OutlineBlock{
		ID: int32(d.Unsigned()), Instrs: uint32(d.Unsigned()), Offset: int32(d.Signed()), Samples: d.Unsigned(), Entered: d.Unsigned(),
	}
	b.Calls = readList(d, func() profile.OutlineCall {
		return profile.OutlineCall{Callee: d.name(), Offset: uint32(d.Unsigned()), Count: d.Unsigned()}
	})
	b.Successors = readList(d, func() profile.OutlineEdge { return profile.OutlineEdge{To: int32(d.Unsigned()), Count: d.Unsigned()} })
	return b
}
