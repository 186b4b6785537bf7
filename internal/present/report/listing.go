package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
)

// run is a part of a listing: instructions in a row that stand for one block.
type run struct {
	Addr  uint64 `json:"addr"`
	Block int32  `json:"block"` // of the listed function, or lift.Outside
	// Section is set on the first run of each piece of a copy.
	Section string `json:"section,omitempty"`
	// From and Count describe a block of another function.
	From  string `json:"from,omitempty"`
	Count uint64 `json:"count,omitempty"`
	// Copies is how many the block has, if that is several.
	Copies int    `json:"copies,omitempty"`
	Lines  []line `json:"lines"`
}

// line holds an instruction's length, the index of its text, and its origin.Kind.
type line [3]int

func (l line) size() int { return l[0] }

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

func (l *lister) line(code []byte, addr uint64, kind origin.Kind, name func(uint64) string) line {
	size, text := disassemble(l.image.Arch, code, addr, name)
	index, seen := l.indexes[text]
	if !seen {
		index = len(l.texts)
		l.texts = append(l.texts, text)
		l.indexes[text] = index
	}
	return line{size, index, int(kind)}
}

// nameOld spells a target in the original as a block of this function, as another function, or else as an address.
func (l *lister) nameOld(target uint64) string {
	if f, block := l.blockAt(target); f == l.function && block != lift.Outside && f.graph.Blocks[block].Addr == target {
		return fmt.Sprintf("B%d", block)
	}
	if l.names[target] == "" {
		l.names[target] = fmt.Sprintf("%#x", target)
		if symbol := l.program.ImportAt(target); symbol != "" {
			l.names[target] = briefName(symbol, maxOperand) + "@plt"
		} else if f := l.program.FunctionAt(target); f != nil && f.Addr == target {
			l.names[target] = briefName(lessImportPath(f, l.program.Name(f)), maxOperand)
		}
	}
	return l.names[target]
}

func (l *lister) nameNew(target uint64) string {
	if l.origins.Find(target) < 0 {
		if f, block := l.blockAt(target); f == l.function && block != lift.Outside {
			return l.nameOld(target) + " in the original"
		}
		return l.nameOld(target)
	}
	old := l.oldAddress(target)
	if f, block := l.blockAt(old); f == l.function && block != lift.Outside {
		return fmt.Sprintf("B%d", block) // the copy may lack its first instruction, if that was padding
	}
	if f := l.program.FunctionAt(old); f != nil && f.Addr == old {
		return l.nameOld(old)
	}
	return fmt.Sprintf("%#x", target)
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
	for code := l.program.Image.From(addr); addr < end && len(code) > 0; {
		next := l.line(code, addr, origin.Copied, l.nameOld)
		r.Lines = append(r.Lines, next)
		code = code[next.size():]
		addr += uint64(next.size())
	}
	return r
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
		function *function
		block    int32
		old, end uint64
	}
	for i := p.first; i < p.end; i++ {
		if l.origins.Spans[i].Kind == origin.Gap {
			continue
		}
		s := l.origins.Extent(i)
		for addr, end := uint64(s.New), uint64(s.End); addr < end; last.end = addr {
			old := s.DescribedAt(addr)
			f, block := l.blockAt(old)
			// Inserted code is listed with what runs into it. Its origin is only where it leads.
			isOwn := s.Kind.IsWork()
			startsAgain := old < last.old || old == last.old && s.Kind == origin.Copied
			if addr != last.end || isOwn && (f != last.function || block != last.block || startsAgain) {
				runs = append(runs, l.startRun(addr, old, f, block))
				last.function = f
				last.block = block
				last.old = 0
			}
			if isOwn {
				last.old = old
			}
			next := l.line(l.image.From(addr), addr, s.Kind, l.nameNew)
			r := &runs[len(runs)-1]
			r.Lines = append(r.Lines, next)
			addr += uint64(next.size())
		}
	}
	return runs
}

func (l *lister) startRun(addr, old uint64, f *function, block int32) run {
	r := run{Addr: addr, Block: lift.Outside}
	if block == lift.Outside {
		return r
	}
	if n := f.countCopies(block, old); n > 1 {
		r.Copies = n
	}
	if f == l.function {
		r.Block = block
	} else {
		r.From = fmt.Sprintf("B%d of %s", block, briefName(lessImportPath(f.lifted, f.symbol), maxOperand))
		r.Count = f.count(int(block))
	}
	return r
}
