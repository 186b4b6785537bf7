package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/profile"
)

// run is a part of a listing: instructions in a row that stand for one block.
type run struct {
	Addr  uint64 `json:"addr"`
	Block int32  `json:"block"` // of the listed function, or lift.Outside
	// Section is set on the first run of each piece of a copy.
	Section string `json:"section,omitempty"`
	// Label names the block. It is empty for what lies between blocks.
	Label string `json:"label,omitempty"`
	// Count is that of a block of another function.
	Count uint64 `json:"count,omitempty"`
	// Copies is how many the block has, if that is several.
	Copies int    `json:"copies,omitempty"`
	Lines  []line `json:"lines"`
}

// line holds an instruction's length, the index of its text, and its origin.Kind.
type line [3]int

// lister writes the listings of one function. They share their texts, most of which are in both.
type lister struct {
	*written
	function *function
	names    map[uint64]string // of targets in other functions
	texts    []string
	indexes  map[string]int
}

func newLister(w *written, f *function) *lister {
	return &lister{written: w, function: f, names: map[uint64]string{}, texts: []string{}, indexes: map[string]int{}}
}

func (l *lister) line(size int, text string, kind origin.Kind) line {
	index, seen := l.indexes[text]
	if !seen {
		index = len(l.texts)
		l.texts = append(l.texts, text)
		l.indexes[text] = index
	}
	return line{size, index, int(kind)}
}

// oldOrder lists the original by address, with the padding and lone jumps that lie between its blocks.
func (l *lister) oldOrder() []run {
	f := l.function
	if f.graph == nil {
		return l.unlifted()
	}
	var runs []run
	for i, b := range f.graph.Blocks {
		if b.Len > 0 {
			runs = append(runs, l.oldRun(int32(i), b.Addr, b.Addr+uint64(b.Len)))
		}
	}
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.Addr, b.Addr) })
	var all []run
	var end uint64
	for _, r := range runs {
		if end != 0 && end < r.Addr && l.program.PartStart(end) == l.program.PartStart(r.Addr) {
			all = append(all, l.oldRun(lift.Outside, end, r.Addr))
		}
		all = append(all, r)
		end = r.Addr + uint64(f.graph.Blocks[r.Block].Len)
	}
	return all
}

// unlifted lists a function that has no graph, if its end is known.
func (l *lister) unlifted() []run {
	start := l.function.addr
	end := start
	for l.program.PartStart(end) == start {
		end++
	}
	if end == start {
		return []run{}
	}
	return []run{l.oldRun(lift.Outside, start, end)}
}

func (l *lister) oldRun(block int32, addr, end uint64) run {
	r := run{Addr: addr, Block: block, Lines: []line{}}
	if block != lift.Outside {
		r.Label = l.label(place{function: l.function, block: block})
	}
	for code := l.program.Image.From(addr); addr < end && len(code) > 0; {
		size, text := disassemble(l.image.Arch, code, addr, l.nameOld)
		r.Lines = append(r.Lines, l.line(size, text+l.targetsAt(block, addr), origin.Copied))
		code = code[size:]
		addr += uint64(size)
	}
	return r
}

// targetsAt returns a comment with the most frequent targets of an old instruction, or nothing if none is known.
func (l *lister) targetsAt(block int32, addr uint64) string {
	const shown = 3
	counts := l.function.inferred
	if counts == nil || block == lift.Outside {
		return ""
	}
	bySite := func(t profile.Target, site uint64) int { return cmp.Compare(t.Site, site) }
	first, found := slices.BinarySearchFunc(counts.Targets, addr, bySite)
	if !found {
		return ""
	}
	end, _ := slices.BinarySearchFunc(counts.Targets, addr+1, bySite)
	byCount := func(a, b profile.Target) int { return cmp.Compare(b.Count, a.Count) }
	targets := slices.SortedStableFunc(slices.Values(counts.Targets[first:end]), byCount)
	var texts []string
	for _, t := range targets[:min(len(targets), shown)] {
		share := float64(t.Count) / float64(max(counts.Blocks[block].Value, t.Count))
		texts = append(texts, fmt.Sprintf("%.0f%% %s", 100*share, l.nameOld(t.Addr)))
	}
	return "  # " + strings.Join(texts, ", ")
}

// newOrder lists the bytes that were written.
func (l *lister) newOrder() []run {
	runs := []run{}
	for _, p := range l.function.pieces {
		first := len(runs)
		runs = append(runs, l.newRuns(p)...)
		if len(runs) > first {
			runs[first].Section = l.image.SectionAt(runs[first].Addr).Name
		}
	}
	return runs
}

func (l *lister) newRuns(p piece) (runs []run) {
	var last struct {
		place    place
		context  origin.ContextID
		old, end uint64
	}
	for i := p.first; i < p.end; i++ {
		if l.origins.Spans[i].Kind == origin.Gap {
			continue
		}
		s := l.origins.Extent(i)
		for addr, end := uint64(s.New), uint64(s.End); addr < end; last.end = addr {
			old := s.DescribedAt(addr)
			at := l.newPlace(s.Span, old)
			isSameBlock := at.function == last.place.function && at.block == last.place.block
			// Inserted code is listed with what runs into it. Its origin is only where it leads.
			isOwn := s.Kind.IsWork()
			startsAgain := old < last.old || old == last.old && s.Kind == origin.Copied
			if addr != last.end || isOwn && (!isSameBlock || s.Context != last.context || startsAgain) {
				runs = append(runs, l.startRun(addr, old, at))
				last.place = at
				last.context = s.Context
				last.old = 0
			}
			if isOwn {
				last.old = old
			}
			size, text := disassemble(l.image.Arch, l.image.From(addr), addr, l.nameNew)
			r := &runs[len(runs)-1]
			r.Lines = append(r.Lines, l.line(size, text, s.Kind))
			addr += uint64(size)
		}
	}
	return runs
}

func (l *lister) startRun(addr, old uint64, p place) run {
	r := run{Addr: addr, Block: lift.Outside}
	if p.block == lift.Outside {
		return r
	}
	r.Label = l.label(p)
	if n := p.function.countCopies(p.block, old); n > 1 {
		r.Copies = n
	}
	if p.function == l.function {
		r.Block = p.block
	} else {
		r.Count = p.function.count(int(p.block))
	}
	return r
}
