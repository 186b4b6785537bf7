package link

import (
	"bytes"
	"cmp"
	"debug/elf"
	"iter"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/rewrite/emit"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// placement gives every copy its addresses.
type placement struct {
	copies        []placedCopy
	areas         [plan.Areas]*elfimage.NewSection
	spare, tables *elfimage.NewSection
	counters      *elfimage.NewSection // nil outside a counting copy
	veneers       *veneers
	pages         target.PageMover // nil if the target has none
	// goAdapters has the tables of the adapters, which are no copies.
	goAdapters []*gotables.Fragment
	// entries says where the calls to each old entry now go.
	entries map[uint64]uint64
	// ownEntries takes its place for the calls from a counting copy that only some threads run.
	ownEntries [plan.OtherThreads + 1]map[uint64]uint64
	// pointers has the old addresses whose pointers are aimed at a copy, each with the address that those now hold.
	pointers map[uint64]uint64
}

type placedCopy struct {
	*emit.Copy
	addrs      [plan.Areas]uint64
	tableAddrs []uint64
	goTables   goTables
}

// margins returns how many bytes before and after a fragment no other may have. The first run into it.
func (c *placedCopy) margins(area plan.Area) (lead, trail uint64) {
	if runs := c.goTables[area]; len(runs) > 0 {
		return uint64(runs[0].Lead), uint64(runs[len(runs)-1].Trail)
	}
	return 0, 0
}

// place adds the sections for the copies and their jump tables to w. goTables is nil, or has the indexes of copies.
func place(
	w *elfimage.Writer, in Input, goTables []goTables, adapters goAdapters, counting *counting,
) *placement {
	arch, copies := in.Program.Arch, in.Copies
	p := &placement{copies: make([]placedCopy, len(copies)), veneers: addVeneers(w, in)}
	p.pages, _ = in.Target.(target.PageMover)
	for i, c := range copies {
		p.copies[i].Copy = c
	}
	for i, t := range goTables {
		p.copies[i].goTables = t
	}
	p.spare = addSpare(w, arch, copies)
	for area, name := range [plan.Areas]string{origin.HotSection, origin.ColdSection} {
		if plan.Area(area) == plan.ColdArea { // among the Go fragments, as inArea explains
			p.goAdapters = adapters.add(w)
		}
		section := w.Add(name, elf.PF_R|elf.PF_X, plan.LineSize)
		end := p.placeFragments(plan.Area(area), section.Addr)
		p.areas[area] = section.Fill(bytes.Repeat([]byte{arch.Filler}, int(end-section.Addr)))
	}
	p.skipFirstPadding()
	p.counters = counting.needCounters(w)
	p.tables = w.Add(origin.TableSection, elf.PF_R, 8)
	end := p.placeTables(p.tables.Addr)
	p.tables.Fill(make([]byte, end-p.tables.Addr))

	p.findEntries()
	return p
}

// addSpare adds an address for each inlined call, below all the copies, at which no code lies. The DWARF may need one,
// and the code must not depend on whether there is any.
func addSpare(w *elfimage.Writer, arch *isa.Arch, copies []*emit.Copy) *elfimage.NewSection {
	calls := 0
	for _, c := range copies {
		calls += len(c.Contexts)
	}
	traps := bytes.Repeat([]byte{arch.Filler}, calls*int(arch.PCQuantum)) // a debugger may put a breakpoint on each
	return w.Add(origin.SpareSection, elf.PF_R|elf.PF_X, arch.PCQuantum).Fill(traps)
}

// findEntries says where calls go. The main thread's copies and their twins call their own kind, and all other code
// goes to a selector.
func (p *placement) findEntries() {
	p.entries = make(map[uint64]uint64, len(p.copies))
	p.ownEntries = [...]map[uint64]uint64{plan.MainThread: {}, plan.OtherThreads: {}}
	for i := range p.copies {
		c := &p.copies[i]
		for _, entry := range c.Entries {
			addr := p.resolve(c, entry.At)
			if c.Threads != plan.AllThreads {
				p.ownEntries[c.Threads][entry.Old] = addr
			}
			if c.Threads != plan.OtherThreads {
				p.entries[entry.Old] = addr
			}
		}
		if c.Threads == plan.MainThread {
			p.entries[c.Entries[0].Old] = c.addrs[plan.HotArea]
		}
	}
}

// inArea yields the copies in their order in an area. Go's runtime takes one range for all its fragments,
// so they end the hot area and start the cold one.
func (p *placement) inArea(area plan.Area) iter.Seq[*placedCopy] {
	goFirst := area == plan.ColdArea
	return func(yield func(*placedCopy) bool) {
		for _, isGo := range [2]bool{goFirst, !goFirst} {
			for i := range p.copies {
				if c := &p.copies[i]; isGo == (c.Function.Go != nil) && !yield(c) {
					return
				}
			}
		}
	}
}

func (p *placement) placeFragments(area plan.Area, next uint64) (end uint64) {
	for c := range p.inArea(area) {
		f := &c.Fragments[area]
		lead, trail := c.margins(area)
		c.addrs[area] = elfimage.AlignUp(next+lead-f.Phase, f.Alignment) + f.Phase
		p.avoidErratum(f, &c.addrs[area], max(uint64(c.Function.PointerAlignment), p.veneers.arch.PCQuantum))
		next = c.addrs[area] + uint64(len(f.Code)) + trail
	}
	return next
}

// avoidErratum moves a fragment on, until none of its fragile instructions stands at a risky address. If its own
// alignment leaves no such place, it keeps only the least that it needs.
func (p *placement) avoidErratum(f *emit.Fragment, addr *uint64, leastAlignment uint64) {
	isAtRisk := func(fixup emit.Fixup) bool {
		at := uint64(fixup.Field.At)
		return fixup.Field.Kind == target.Page21 && p.pages.IsRisky(*addr+at) && p.pages.IsFragile(f.Code[at:])
	}
	if p.pages == nil {
		return
	}
	first := *addr
	for _, step := range [...]uint64{f.Alignment, leastAlignment} {
		for *addr = first; *addr < first+isa.RefPageSize; *addr += step {
			if !slices.ContainsFunc(f.Fixups, isAtRisk) {
				return
			}
		}
	}
}

// skipFirstPadding starts the hot section at its first copy, which may lie inside a cache line. objdump takes the
// section's start for that of the copy.
func (p *placement) skipFirstPadding() {
	hot := p.areas[plan.HotArea]
	padding := hot.Size
	for i := range p.copies {
		lead, _ := p.copies[i].margins(plan.HotArea)
		padding = min(padding, p.copies[i].addrs[plan.HotArea]-lead-hot.Addr)
	}
	hot.Skip(padding)
}

func (p *placement) placeTables(next uint64) (end uint64) {
	for i := range p.copies {
		c := &p.copies[i]
		for _, t := range c.Tables {
			entrySize := uint64(t.EntrySize())
			addr := elfimage.AlignUp(next, entrySize)
			c.tableAddrs = append(c.tableAddrs, addr)
			next = addr + entrySize*uint64(len(t.Entries))
		}
	}
	return next
}

// resolve returns the address that a reference of a copy stands for.
func (p *placement) resolve(c *placedCopy, r emit.Reference) uint64 {
	value := uint64(r.Value)
	switch r.Kind {
	case emit.InHot, emit.InCold:
		return c.addrs[r.Kind] + value
	case emit.OldEntry:
		return cmp.Or(p.ownEntries[c.Threads][value], p.entries[value], value)
	case emit.TwinEntry:
		return p.ownEntries[plan.OtherThreads][value] + uint64(c.PatchSkips)
	case emit.MainEntry:
		return p.ownEntries[plan.MainThread][value] + uint64(c.PatchSkips)
	case emit.Counter:
		return p.counters.Addr + value*counts.CounterSize
	case emit.BankLine:
		return p.counters.Addr + p.counters.Size - hook.LineSize + uint64(int32(r.Value))
	case emit.Pointer:
		return p.pointerTo(value)
	case emit.OwnTable:
		return c.tableAddrs[value]
	}
	return value
}
