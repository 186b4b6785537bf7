package bundle

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"unsafe"

	"github.com/klauspost/compress/zstd"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/counts"
)

const (
	// maxMemory bounds what a file is decoded to, since a byte of its body can stand for a hundred.
	maxMemory = 2 << 30
	// maxBody bounds the body once it is expanded. Up to smallBody, it cannot take much memory whatever it holds.
	maxBody, smallBody = 1 << 30, 1 << 20
	// These are estimates, in bytes.
	moduleMemory, mapMemory, mapEntryMemory = 500, 256, 48
)

// Matches reports whether a file that starts with head is a bundle.
func Matches(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

// Decode reads a file. An error reads as the rest of a sentence that starts with the file's name.
func Decode(file []byte) (*profile.File, error) {
	header := wire.Reader{Data: file, At: len(magic)}
	v := header.Fixed(4)
	switch {
	case !Matches(file):
		return nil, errors.New("is not a merged profile")
	case header.Left() == 0:
		return nil, fmt.Errorf("is truncated at offset %d; copy it again", len(file))
	case v == 0 || v > version:
		return nil, fmt.Errorf("has format version %d, which needs a newer Temper", v)
	}
	if err := dryRun(file, header.At, v); err != nil {
		return nil, err
	}
	body, err := wire.Expand(file[header.At:])
	if err != nil {
		return nil, badFrame(file, err)
	}
	return decodeBody(body, v)
}

func badFrame(file []byte, err error) error {
	return fmt.Errorf("is damaged, or truncated at offset %d (%w); copy it again", len(file), err)
}

// dryRun reads a large body once and keeps none of it, so that a refusal does not take the memory that it is about.
func dryRun(file []byte, start int, version uint64) error {
	frame := file[start:]
	const maxWindow = 8 << 20 // twice what is written
	body, err := zstd.NewReader(bytes.NewReader(frame), zstd.WithDecoderConcurrency(1),
		zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return err
	}
	defer body.Close()
	size, err := io.Copy(io.Discard, io.LimitReader(body, maxBody+1))
	switch {
	case size > maxBody:
		return errors.New("expands to more than 1 GiB, which is the limit for a merged profile")
	case err != nil:
		return badFrame(file, err)
	case size <= smallBody:
		return nil
	}
	if err := body.Reset(bytes.NewReader(frame)); err != nil {
		return err
	}
	d := decoder{stream: stream{in: bufio.NewReader(body)}, version: version, isDryRun: true}
	_, err = d.parts()
	return err
}

func decodeBody(body []byte, version uint64) (*profile.File, error) {
	d := decoder{stream: stream{in: bufio.NewReader(bytes.NewReader(body))}, version: version}
	parts, err := d.parts()
	if err != nil {
		return nil, err
	}
	return &profile.File{Format: "temper", Parts: parts}, nil
}

type decoder struct {
	stream
	version uint64
	// isDryRun says that lists, maps and texts are read and not kept.
	isDryRun  bool
	names     []string
	nameCount uint64 // how many names there are, kept or not
	memory    uint64
	err       error // says more than that it failed
}

func (d *decoder) parts() ([]profile.Part, error) {
	n := d.count()
	parts := readItems(d, n, d.part)
	switch {
	case d.err != nil:
		return nil, d.err
	case d.failed || !d.isAtEnd() || n == 0:
		return nil, errors.New("is damaged; merge its profiles again")
	}
	return parts, nil
}

// bytes returns nil for none.
func (d *decoder) bytes() []byte {
	n := d.reserve(d.count(), 1)
	if d.isDryRun {
		d.copyTo(io.Discard, n)
		return nil
	}
	var content bytes.Buffer
	d.copyTo(&content, n)
	return bytes.Clone(content.Bytes()) // without the buffer's spare room
}

func (d *decoder) require(condition bool) {
	if !condition {
		d.failed = true
	}
}

// reserve accounts for the memory of items of a size, and returns their number, or zero if they are too many.
func (d *decoder) reserve(items int, size uintptr) int {
	d.memory += uint64(items) * uint64(size)
	if d.memory > maxMemory {
		d.err = errors.New("needs more than 2 GiB of memory, which is the limit for a merged profile")
		d.failed = true
		return 0
	}
	return items
}

func (d *decoder) upTo(limit uint64) uint64 {
	v := d.unsigned()
	d.require(v <= limit)
	return v
}

func (d *decoder) name() string {
	index := d.upTo(d.nameCount)
	switch {
	case d.failed, index > 0 && d.isDryRun:
		return ""
	case index > 0:
		return d.names[index-1]
	}
	name := string(d.bytes())
	d.reserve(1, unsafe.Sizeof(name))
	d.nameCount++
	if !d.isDryRun {
		d.names = append(d.names, name)
	}
	return name
}

func readList[T item](d *decoder, read func() T) []T { return readItems(d, d.count(), read) }

func readItems[T item](d *decoder, n int, read func() T) (list []T) {
	var one T
	for n = d.reserve(n, unsafe.Sizeof(one)); n > 0 && !d.failed; n-- {
		one = read()
		if !d.isDryRun {
			list = append(list, one)
		}
	}
	return list
}

func (d *decoder) part() profile.Part {
	part := profile.Part{Weight: math.Float64frombits(d.word())}
	d.require(part.Weight > 0 && part.Weight <= math.MaxFloat64)
	if d.upTo(recordingPart) == recordingPart {
		part.Recording = &profile.Recording{
			Samples:  d.unsigned(),
			Branches: d.unsigned(),
			Events:   readList(d, d.name),
			Modules:  readList(d, d.module),
		}
	} else {
		part.Profile = d.counts()
	}
	return part
}

func (d *decoder) counts() *profile.Profile {
	file := d.bytes()
	if d.failed || d.isDryRun {
		return nil
	}
	p, err := counts.Decode(file)
	if err != nil {
		d.err = fmt.Errorf("holds a counts file that %w", err)
		d.failed = true
		return nil
	}
	for _, f := range p.Functions {
		d.reserve(1, unsafe.Sizeof(f)+uintptr(len(f.Name)))
		d.reserve(len(f.Blocks)+len(f.Edges)+len(f.Calls)+len(f.Targets), unsafe.Sizeof(profile.Block{}))
	}
	return p
}

func (d *decoder) module() *profile.Module {
	d.reserve(1, moduleMemory)
	m := profile.NewModule(d.name(), d.bytes(), profile.Space(d.upTo(uint64(profile.Symbols))))
	m.Symbols = readList(d, d.name)
	d.places(m, m.Samples)
	d.places(m, m.Callers)
	if d.version >= detailsSince {
		d.states(m)
		d.pairs(m, m.Links)
	}
	d.pairs(m, m.Branches)
	d.pairs(m, m.Runs)
	m.Sources = readList(d, func() profile.Source { return d.source(m) })
	m.Outlines = readList(d, d.outline)
	return m
}

// checkPlace returns a place, and fails if that is in a symbol that the module lacks.
func (d *decoder) checkPlace(m *profile.Module, p profile.Place) profile.Place {
	symbol, _ := p.Symbol()
	d.require(d.isDryRun || m.Space != profile.Symbols || p == profile.Elsewhere || symbol < len(m.Symbols))
	return p
}

func (d *decoder) places(m *profile.Module, counted map[profile.Place]uint64) {
	var at profile.Place
	for n := d.reserve(d.count(), mapEntryMemory); n > 0 && !d.failed; n-- {
		at = d.checkPlace(m, at+profile.Place(d.unsigned()))
		count := d.unsigned()
		if !d.isDryRun {
			counted[at] = count
		}
	}
}

func (d *decoder) states(m *profile.Module) {
	var at profile.State
	for n := d.reserve(d.count(), mapEntryMemory); n > 0 && !d.failed; n-- {
		at.Place = d.checkPlace(m, at.Place+profile.Place(d.unsigned()))
		at.Flags = uint32(d.upTo(math.MaxUint32))
		count := d.unsigned()
		if !d.isDryRun {
			m.States[at] = count
		}
	}
}

func (d *decoder) pairs(m *profile.Module, counted map[profile.Pair]uint64) {
	var at profile.Pair
	for n := d.reserve(d.count(), mapEntryMemory); n > 0 && !d.failed; n-- {
		at.From = d.checkPlace(m, at.From+profile.Place(d.unsigned()))
		at.To = d.checkPlace(m, at.From+profile.Place(d.signed()))
		count := d.unsigned()
		if !d.isDryRun {
			counted[at] = count
		}
	}
}

func (d *decoder) source(m *profile.Module) profile.Source {
	s := profile.Source{
		Place:   d.checkPlace(m, profile.Place(d.unsigned())),
		Samples: d.unsigned(),
		Callers: d.unsigned(),
	}
	s.Frames = readList(d, func() profile.Frame {
		return profile.Frame{Function: d.name(), Line: int32(d.signed()), FirstLine: int32(d.signed())}
	})
	d.require(d.isDryRun || len(s.Frames) > 0)
	if d.version >= detailsSince {
		d.callees(&s)
	}
	return s
}

func (d *decoder) callees(s *profile.Source) {
	n := d.reserve(d.count(), mapEntryMemory)
	if n > 0 {
		d.reserve(1, mapMemory)
	}
	for ; n > 0 && !d.failed; n-- {
		function, count := d.name(), d.unsigned()
		if !d.isDryRun {
			s.AddCallee(function, count)
		}
	}
}

func (d *decoder) outline() profile.Outline {
	o := profile.Outline{
		Name:       d.name(),
		Entered:    d.unsigned(),
		AllBlocks:  int(d.upTo(math.MaxInt32)),
		DepthFirst: d.upTo(1) == 1,
		Blocks:     readList(d, d.block),
	}
	d.require(o.IsValid())
	return o
}

func (d *decoder) block() profile.OutlineBlock {
	b := profile.OutlineBlock{
		ID:      int32(d.unsigned()),
		Instrs:  uint32(d.unsigned()),
		Offset:  int32(d.signed()),
		Samples: d.unsigned(),
		Entered: d.unsigned(),
	}
	b.Calls = readList(d, func() profile.OutlineCall {
		return profile.OutlineCall{Callee: d.name(), Offset: uint32(d.unsigned()), Count: d.unsigned()}
	})
	b.Successors = readList(d, func() profile.OutlineEdge {
		return profile.OutlineEdge{To: int32(d.unsigned()), Count: d.unsigned()}
	})
	return b
}
