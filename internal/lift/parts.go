package lift

import (
	"cmp"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// part is the range of one FDE or one Go function.
type part struct {
	start, end uint64
	fde        *unwind.FDE
	goFunc     *gotables.Func
	function   int32
	offset     uint64 // the bytes of its function's earlier parts
	skip       Reason
	transfers  []transfer  // direct ones that leave the part, and all direct calls
	calls      []uint32    // those after which the flags may be read, until findFlagPassing has seen to them
	references []reference // to code
	// In a part that jumps indirectly, data holds the addresses of data that it forms, ascending,
	// and indexed those of them that one instruction reads with an index.
	data, indexed []uint32

	midFrame        bool // the stack is not as a call leaves it
	mayReturn       bool // by a return, an indirect jump or running off its end
	jumpsIndirectly bool // other than through a fixed slot
	startsPatchable bool
}

// transfer is a direct call or branch, or the way to a landing pad or a table's case.
type transfer struct {
	site   uint32 // the instruction, or the start of the range that a pad serves; zero for a case
	target uint32
	len    uint8
	ref    isa.Ref
	flow   isa.Flow // Next for a pad or a case
}

// reference is an operand or a word of data that holds an address in code, or at the end of a section of code.
type reference struct {
	target      uint32
	slot        uint32 // of a word of data
	isBound     bool   // the code orders something by it, or calculates with it
	accesses    bool   // reads or writes the bytes there
	mayBeNumber bool   // it is an immediate, or a word with no relocation
}

func (t transfer) leadsToPad() bool { return t.flow == isa.Next && t.site != 0 }

// skipFor skips the part, unless it has a reason already.
func (pt *part) skipFor(reason Reason) {
	if pt.skip == Eligible {
		pt.skip = reason
	}
}

func (pt *part) contains(addr uint64) bool { return addr >= pt.start && addr < pt.end }

// listParts makes the parts, and skips those that overlap.
func (p *Program) listParts() {
	var goFuncs []gotables.Func
	if p.Go != nil {
		goFuncs = p.Go.Funcs
	}
	p.parts = make([]part, 0, len(p.Frames.FDEs)+len(goFuncs))
	for i := range p.Frames.FDEs {
		fde := &p.Frames.FDEs[i]
		p.parts = append(p.parts, part{start: fde.Start, end: fde.End, fde: fde})
	}
	for i := range goFuncs {
		if f := &goFuncs[i]; f.End > f.Entry {
			p.parts = append(p.parts, part{start: f.Entry, end: p.Go.CodeEnd(f), goFunc: f})
		}
	}
	slices.SortStableFunc(p.parts, func(a, b part) int { return cmp.Compare(a.start, b.start) })
	starts := make([]uint64, len(p.parts))
	for i := range p.parts {
		starts[i] = p.parts[i].start
	}
	p.partStarts = newStartIndex(starts)
	p.skipOverlappingParts()
}

func (p *Program) skipOverlappingParts() {
	var furthest *part // of those so far, the one that ends last
	for i := range p.parts {
		pt := &p.parts[i]
		if furthest != nil && pt.start < furthest.end {
			pt.skip, furthest.skip = UnknownFrames, UnknownFrames
		}
		if furthest == nil || pt.end > furthest.end {
			furthest = pt
		}
	}
}

// partsBefore returns how many parts start before addr.
func (p *Program) partsBefore(addr uint64) int { return p.partStarts.countBelow(addr) }

// findPart returns the index of the part that holds addr, or -1.
func (p *Program) findPart(addr uint64) int {
	if i := p.partsBefore(addr+1) - 1; i >= 0 && addr < p.parts[i].end {
		return i
	}
	return -1
}

// partBefore returns the last part that starts before addr, or nil.
func (p *Program) partBefore(addr uint64) *part {
	if i := p.partsBefore(addr); i > 0 {
		return &p.parts[i-1]
	}
	return nil
}

// partOf returns the part of a function that holds addr, or nil.
func (p *Program) partOf(f *Function, addr uint64) *part {
	if entry := &p.parts[f.parts[0]]; entry.contains(addr) {
		return entry
	}
	cold := f.parts[1:]
	i := sort.Search(len(cold), func(i int) bool { return p.parts[cold[i]].end > addr })
	if i < len(cold) && p.parts[cold[i]].contains(addr) {
		return &p.parts[cold[i]]
	}
	return nil
}

// HasPartAt reports whether one of the function's parts starts at addr.
func (f *Function) HasPartAt(p *Program, addr uint64) bool {
	pt := p.partOf(f, addr)
	return pt != nil && pt.start == addr
}

// isPartBoundary reports whether a part starts or ends at addr.
func (p *Program) isPartBoundary(addr uint64) bool {
	before := p.partBefore(addr)
	return p.PartStart(addr) == addr || before != nil && before.end == addr
}

// asBlock returns all of a part's code, for [Program.Instructions].
func (pt *part) asBlock() *Block { return &Block{Addr: pt.start, Len: uint32(pt.end - pt.start)} }
