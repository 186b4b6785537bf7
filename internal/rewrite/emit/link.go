package emit

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// CounterSize is the length of a counter in bytes.
const CounterSize = 8

const cacheLine = 64

// Linked is what the writers of tables need to know about the copies.
type Linked struct {
	Origins *origin.Map
	Probes  map[uint64]uint64 // from old address to new
	Patches []uint64          // the jumps at old entries, ascending
	Native  []unwind.Piece    // the fragments of the native copies, ascending

	entries  map[uint64]uint64
	counters uint64
}

// Entry returns where calls to an old address now go.
func (l *Linked) Entry(old uint64) uint64 { return cmp.Or(l.entries[old], old) }

// Link adds the copies to w in the given order, and aims the old code at them.
// counters is the address of the first counter, if any copy has one.
func Link(ctx context.Context, w *elfimage.Writer, program *lift.Program, copies []*Copy, counters uint64) (*Linked, error) {
	var sections [areas]*elfimage.NewSection
	for area, name := range [areas]string{origin.HotSection, origin.ColdSection} {
		sections[area] = w.Add(name, elf.PF_R|elf.PF_X, cacheLine)
		placeFragments(sections[area], inArea(copies, area), area)
	}
	l := &Linked{Probes: map[uint64]uint64{}, entries: make(map[uint64]uint64, len(copies)), counters: counters}
	for _, c := range copies {
		l.record(c, c.entries, l.entries)
		l.record(c, c.probes, l.Probes)
	}
	l.addTables(w.Add(origin.TableSection, elf.PF_R, 8), copies)
	l.patchOldCode(w, program, copies)
	l.aimMethods(w, program)
	l.listNativePieces(copies)
	l.Origins = mapOrigins(program.Image, copies)
	return l, program.Workers.Each(ctx, len(copies), func() func(int) error {
		return func(i int) error {
			for area, section := range sections {
				if f := &copies[i].fragments[area]; len(f.code) > 0 {
					copy(section.Data[f.Addr-section.Addr-uint64(f.Lead):], amd64.AppendNops(nil, int(f.Lead)))
					l.finish(copies[i], f, section.Data[f.Addr-section.Addr:])
				}
			}
			return nil
		}
	})
}

// inArea returns the copies in their order in an area. The runtime of Go takes one range for all its fragments,
// so they end the hot area and start the cold one.
func inArea(copies []*Copy, area int) []*Copy {
	ordered := make([]*Copy, 0, len(copies))
	for _, isGo := range [2]bool{area == cold, area == hot} {
		for _, c := range copies {
			if isGo == (c.Function.Go != nil) {
				ordered = append(ordered, c)
			}
		}
	}
	return ordered
}

func placeFragments(section *elfimage.NewSection, copies []*Copy, area int) {
	next := section.Addr
	for _, c := range copies {
		f := &c.fragments[area]
		f.Addr = (next + uint64(f.Lead) + f.align - 1) &^ (f.align - 1)
		next = f.Addr + uint64(f.Size()+f.Trail)
	}
	section.Fill(bytes.Repeat([]byte{0xcc}, int(next-section.Addr)))
}

func (l *Linked) record(c *Copy, marks []mark, into map[uint64]uint64) {
	for _, m := range marks {
		into[m.old] = l.resolve(c, m.at)
	}
}

func (l *Linked) resolve(c *Copy, r reference) uint64 {
	switch value := uint64(r.value); r.kind {
	case inHot, inCold:
		return c.fragments[r.kind].Addr + value
	case oldEntry:
		return l.Entry(value)
	case counter:
		return l.counters + value*CounterSize
	case tableAddr:
		return c.tables[value].addr
	default:
		return value
	}
}

func (l *Linked) listNativePieces(copies []*Copy) {
	for area := range areas {
		for _, c := range inArea(copies, area) {
			f := &c.fragments[area]
			if c.Function.Go != nil || f.Size() == 0 {
				continue
			}
			piece := unwind.Piece{Start: f.Addr, End: f.Addr + uint64(f.Size())}
			if len(c.pads) > 0 {
				piece.Pads = map[uint64]uint64{}
			}
			for _, pad := range c.pads {
				if pad.at.kind == referenceKind(area) {
					piece.Pads[pad.old] = l.resolve(c, pad.at)
				}
			}
			l.Native = append(l.Native, piece)
		}
	}
}

// addTables writes the private tables, each aligned to its entries.
func (l *Linked) addTables(section *elfimage.NewSection, copies []*Copy) {
	var data []byte
	for _, c := range copies {
		for i := range c.tables {
			t, size := &c.tables[i], 4
			if t.origin == 0 {
				size = 8
			}
			data = append(data, make([]byte, len(data)%size)...)
			t.addr = section.Addr + uint64(len(data))
			for _, entry := range t.entries {
				data = wire.AppendFixed(data, l.resolve(c, entry)-t.origin, size)
			}
		}
	}
	section.Fill(data)
}

// finish writes a fragment to its place and fills in its fixups.
func (l *Linked) finish(c *Copy, f *Fragment, out []byte) {
	copy(out, f.code)
	for _, fix := range f.fixups {
		value := uint32(l.resolve(c, fix.to))
		if fix.to.kind == tableAddr {
			value += binary.LittleEndian.Uint32(out[fix.at:])
		} else {
			value -= uint32(f.Addr) + fix.at + 4 + uint32(fix.tail)
		}
		binary.LittleEndian.PutUint32(out[fix.at:], value)
	}
	f.code, f.fixups = nil, nil
}

// patchOldCode makes the old entries jump to the copies, and aims the old calls and jumps straight at them.
func (l *Linked) patchOldCode(w *elfimage.Writer, program *lift.Program, copies []*Copy) {
	var patches []uint64
	for _, c := range copies {
		if c.patch != 0 {
			patches = append(patches, c.patch)
			w.Edit(c.patch, amd64.AppendLongJump(nil, int32(l.resolve(c, c.entries[0].at)-c.patch-amd64.LongJumpLen)))
		}
	}
	slices.Sort(patches)
	l.Patches = patches
	var distance [4]byte
	for site := range program.Sites {
		target, copied := l.entries[site.Target]
		if !copied {
			continue
		}
		for len(patches) > 0 && patches[0]+amd64.LongJumpLen <= site.Addr {
			patches = patches[1:]
		}
		if len(patches) == 0 || patches[0] >= site.End {
			binary.LittleEndian.PutUint32(distance[:], uint32(target-site.End))
			w.Edit(site.End-4, distance[:])
		}
	}
}

// aimMethods spares Go's interface calls the jump at the old entry.
func (l *Linked) aimMethods(w *elfimage.Writer, program *lift.Program) {
	if program.Go == nil {
		return
	}
	for slot, method := range program.Go.MethodSlots() {
		if target, copied := l.entries[method]; copied {
			w.SetPointer(slot, target)
		}
	}
}

func mapOrigins(img *elfimage.Image, copies []*Copy) *origin.Map {
	id, _ := img.BuildID()
	total := 0
	for _, c := range copies {
		total += len(c.fragments[hot].Spans) + len(c.fragments[cold].Spans) + areas
	}
	spans := make([]origin.Span, 0, total)
	var borrowed []origin.InlinedInst
	for area := range areas {
		for _, c := range inArea(copies, area) {
			f := &c.fragments[area]
			if len(f.code) == 0 {
				continue
			}
			if n := len(spans); n > 0 && spans[n-1].New == uint32(f.Addr) {
				spans = spans[:n-1] // a gap of no bytes
			}
			for _, s := range f.Spans {
				s.New += uint32(f.Addr)
				spans = append(spans, s)
			}
			for _, b := range f.borrowed {
				b.New += uint32(f.Addr)
				borrowed = append(borrowed, b)
			}
			spans, f.Spans = append(spans, origin.Span{New: uint32(f.Addr) + uint32(len(f.code))}), nil
		}
	}
	return &origin.Map{Original: img.Fingerprint(), BuildID: id, Spans: spans, InlinedInsts: borrowed}
}
