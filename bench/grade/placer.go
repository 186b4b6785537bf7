package grade

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
)

// placer finds where the old instructions went. The zero value stands for the original.
type placer struct {
	copies   map[uint64][]uint64 // by an instruction's old address
	jumpedTo map[uint64]bool     // by its new one
}

func newPlacer(img *elfimage.Image, m *origin.Map) placer {
	p := placer{map[uint64][]uint64{}, map[uint64]bool{}}
	for s := range m.All() {
		var in decode.Inst
		start, end := uint64(s.New), uint64(s.End)
		for addr := start; s.Kind != origin.Gap && addr < end; addr += uint64(in.Len) {
			if !in.Decode(img.Arch, img.From(addr)) {
				break
			}
			if s.Kind == origin.Copied || addr == start && s.Kind.IsWork() && s.Kind != origin.InlinedCold {
				old := s.OldAt(addr)
				p.copies[old] = append(p.copies[old], addr)
			}
			if in.Flow == isa.Jump || in.Flow == isa.Branch {
				p.jumpedTo[skipInserted(m, in.Target(addr))] = true
			}
		}
	}
	return p
}

// skipInserted passes the inserted code at a new address.
func skipInserted(m *origin.Map, addr uint64) uint64 {
	for i := m.Find(addr); i >= 0 && m.Spans[i].Kind == origin.Inserted; i++ {
		addr = uint64(m.Extent(i).End)
	}
	return addr
}

// find returns the new addresses of the first instruction of a block that has any. The one that jumps lead to is first.
func (p placer) find(b *lift.Block) []uint64 {
	for old := b.Addr; p.copies != nil && old < b.Addr+uint64(b.Len); old++ {
		if addrs := p.copies[old]; addrs != nil {
			main := max(0, slices.IndexFunc(addrs, func(addr uint64) bool { return p.jumpedTo[addr] }))
			addrs[0], addrs[main] = addrs[main], addrs[0]
			return addrs
		}
	}
	return nil
}

// A place is one of a block's copies. Only the one before it leads to a repeat.
type place struct {
	addr   uint64
	block  int32
	repeat bool
}

// taken counts the edges that do not lead to the next block of the copy, and the jumps that stay in old code.
func (f function) taken(places []place) (taken float64) {
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.addr, b.addr) })
	copied := make([]bool, len(f.Blocks))
	for _, p := range places {
		copied[p.block] = true
	}
	for i, e := range f.Edges {
		count := float64(f.counts.Edges[i].Value)
		switch {
		case e.From == lift.Outside:
		case !copied[e.From] || e.Kind != lift.Fall && e.Kind != lift.Taken:
			taken += count * float64(e.Jumps)
		default:
			taken += count
		}
	}
	return taken - f.fallThroughs(places)
}

// fallThroughs counts the steps from one place into the next. All copies of a block are taken to branch alike.
func (f function) fallThroughs(places []place) (fallThroughs float64) {
	const slack = 128                      // for longer branches, padding and inlined calls
	const rounds = 4                       // for repeats after repeated blocks
	onward := make([]float64, len(places)) // the count of the edge into the next place
	for i := 1; i < len(places); i++ {
		from, to := places[i-1], places[i]
		for e, end := f.Out(from.block); e < end && to.addr < from.addr+uint64(f.Blocks[from.block].Len)+slack; e++ {
			if edge := f.Edges[e]; edge.To == to.block && (edge.Kind == lift.Fall || edge.Kind == lift.Taken) {
				onward[i-1] += float64(f.counts.Edges[e].Value)
			}
		}
	}
	inRepeats := make([]float64, len(f.Blocks)) // as shares of a block's count
	for range rounds {
		shares, arriving := make([]float64, len(f.Blocks)), 0.0
		fallThroughs = 0
		for i, p := range places {
			share := max(0, 1-inRepeats[p.block])
			if p.repeat {
				share = min(1, arriving/max(1, float64(f.counts.Blocks[p.block].Value)))
				shares[p.block] += share
			}
			arriving = share * onward[i]
			fallThroughs += arriving
		}
		inRepeats = shares
	}
	return fallThroughs
}
