package counts

import (
	"encoding/binary"
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/profile"
)

// A counting copy samples the targets of its indirect calls and tail calls, which are its sites.
//
// Each site has a countdown among the counters. Each call takes CountdownStep from its low half, and is a sample if
// that borrows, as the first call does. A sample is a vote in the table of targets, which follows the counters.
//
// A slot of the table has a number of votes in its low half, and a target in its high half. A sample of that target
// adds a vote. Any other takes one away, or gets the slot if none is left. So a rare target cannot displace a frequent
// one, nor be credited with its votes.
const (
	// callsPerSample ends in the golden ratio, so that the samples fall in step with no cycle of targets.
	callsPerSample = 32.618034
	// CountdownStep is 2^32 divided by callsPerSample.
	CountdownStep = 131_674_621
	// TwinCountdownStep is for threads other than the main one, which take an eighth as many samples.
	TwinCountdownStep = 16_479_933
	// TwinVotes is how many votes each of those has.
	TwinVotes = 8
	// HashFactor spreads the targets over the table. See [Table.slotOf].
	HashFactor = 0x9e3779b1

	// tableAlignment is in counters. The start-up routine works on groups of that many.
	tableAlignment = 16
)

// Site is an indirect call or tail call whose targets are sampled.
type Site struct {
	Addr  uint64
	Block int32
}

// Table is the place of the table of targets. The zero Table stands for none.
type Table struct {
	First int   // the index of its first slot among the counters
	Bits  uint8 // of a slot's index
}

// NewTable returns the table for a number of sites, which follows a number of counters.
func NewTable(counters, sites int) Table {
	if sites == 0 {
		return Table{}
	}
	// Most sites of a large program never run, while those of a small one may have hundreds of targets each.
	const fewest, slotsPerSite, ample = 512, 16, 1 << 16
	slots := max(fewest, min(sites*slotsPerSite, ample), sites)
	return Table{First: alignedForTable(counters), Bits: uint8(bits.Len(uint(slots - 1)))}
}

func alignedForTable(counters int) int {
	return (counters + tableAlignment - 1) &^ (tableAlignment - 1)
}

// Len returns the number of slots.
func (t Table) Len() int {
	if t.Bits == 0 {
		return 0
	}
	return 1 << t.Bits
}

// slotOf returns where a site, given by its number in the file, votes for a target. No two sites share the slot of
// one target, so a slot need not name its site.
func (t Table) slotOf(site int, target uint32) int {
	return (int(target*HashFactor>>(32-t.Bits)) + site) & (t.Len() - 1)
}

func (t Table) siteOf(slot int, target uint32) int {
	return (slot - t.slotOf(0, target)) & (t.Len() - 1)
}

func appendSites(b []byte, f *profile.Function, sites []Site) []byte {
	b = wire.AppendUnsigned(b, uint64(len(sites)))
	for _, site := range sites {
		b = wire.AppendUnsigned(b, uint64(site.Block))
		b = wire.AppendUnsigned(b, site.Addr-f.Blocks[site.Block].Addr)
	}
	return b
}

// readSites also passes the sites' countdowns.
func (d *decoder) readSites() {
	r, f := &d.description, &d.function
	for range r.Count() {
		block := r.Unsigned()
		if block >= uint64(len(f.Blocks)) {
			r.Fail()
			return
		}
		d.sites = append(d.sites, Site{Addr: f.Blocks[block].Addr + r.Unsigned(), Block: int32(block)})
		d.counters.Bytes(CounterSize)
	}
}

func appendTargets(b []byte, f *profile.Function) []byte {
	b = wire.AppendUnsigned(b, uint64(len(f.Targets)))
	for _, t := range f.Targets {
		b = wire.AppendSigned(b, int64(t.Site-f.Addr))
		b = wire.AppendUnsigned(b, t.Addr)
		b = wire.AppendUnsigned(b, t.Count)
	}
	return b
}

func readTargets(r *wire.Reader, f *profile.Function) (targets []profile.Target) {
	for range r.Count() {
		t := profile.Target{Site: f.Addr + uint64(r.Signed()), Addr: r.Unsigned(), Count: r.Unsigned()}
		if t.Count == 0 {
			r.Fail()
			return nil
		}
		targets = append(targets, t)
	}
	return profile.SumTargets(targets)
}

// findTable returns the table of a file whose description has been read to its end.
func (d *decoder) findTable() (_ Table, ok bool) {
	if len(d.sites) == 0 {
		return Table{}, d.counters.Left() == 0
	}
	first := alignedForTable(d.counters.At / CounterSize)
	slots := int(d.header.Counters) - first
	t := Table{First: first, Bits: uint8(bits.Len(uint(slots - 1)))}
	return t, slots >= len(d.sites) && t.Bits <= 32 && t.Len() == slots
}

// votesBySite reads a table. It drops the targets that are no function's entry.
func (d *decoder) votesBySite(t Table) map[int][]profile.Target {
	votes := map[int][]profile.Target{}
	for slot := range t.Len() {
		word := binary.LittleEndian.Uint64(d.counters.Data[(t.First+slot)*CounterSize:])
		count, target := uint32(word), uint32(word>>32)
		site := t.siteOf(slot, target)
		if count > 0 && site < len(d.sites) && d.isEntry[uint64(target)] {
			found := profile.Target{Site: d.sites[site].Addr, Addr: uint64(target), Count: uint64(count)}
			votes[site] = append(votes[site], found)
		}
	}
	return votes
}

// estimateCalls turns the votes for a site's targets into numbers of calls, which together stay within its own.
func estimateCalls(votes []profile.Target, calls uint64) []profile.Target {
	if float64(calls) < 2*callsPerSample { // one sample would take them all
		return nil
	}
	samples := 0.0
	for _, t := range votes {
		samples += float64(t.Count)
	}
	weight := min(callsPerSample, float64(calls)/samples)
	for i := range votes {
		votes[i].Count = profile.Whole(float64(votes[i].Count) * weight)
	}
	return votes
}

// ballot is a number of votes for a target, in the slot at an offset of the file.
type ballot struct {
	at            uint64
	target, votes uint32
}

// ballotsFor returns the votes that stand for a profile's targets in the table of a file that has been read to its end.
func (d *decoder) ballotsFor(p *profile.Profile, t Table) (ballots []ballot) {
	numbers := make(map[uint64]int, len(d.sites))
	for number, site := range d.sites {
		numbers[site.Addr] = number
	}
	for _, f := range p.Functions {
		for _, target := range f.Targets {
			site, isSampled := numbers[target.Site]
			if !isSampled {
				continue
			}
			slot := t.First + t.slotOf(site, uint32(target.Addr))
			ballots = append(ballots, ballot{
				at:     d.header.CountersAt + uint64(slot)*CounterSize,
				target: uint32(target.Addr),
				votes:  uint32(min(profile.Whole(float64(target.Count)/callsPerSample), math.MaxUint32)),
			})
		}
	}
	return ballots
}

// cast does to a slot what so many samples would.
func (b ballot) cast(slot *atomic.Uint64) {
	word := slot.Load()
	votes, holder := uint32(word), uint32(word>>32)
	switch {
	case holder == b.target:
		votes += min(b.votes, math.MaxUint32-votes)
	case votes >= b.votes:
		votes -= b.votes
	default:
		votes, holder = b.votes-votes, b.target
	}
	slot.Store(uint64(holder)<<32 | uint64(votes))
}
