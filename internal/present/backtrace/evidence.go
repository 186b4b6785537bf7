package backtrace

import (
	"math/bits"
	"strings"
)

// A log seldom says outright which file a frame is in, or where that was loaded. A guess is judged by how unlikely it
// is that the frames would agree with it by chance. The weights are in bits, and err on the low side.

// sureBits is what a guess needs beyond the bits of the number of guesses that were tried.
const sureBits = 7

// evidence adds up how well frames agree with a guess. Each address counts once, since recursion repeats it.
type evidence struct {
	sources        *Sources
	seen           map[uint64]bool
	fits, misfits  int
	names, stopped int
}

func (s *Sources) newEvidence() *evidence { return &evidence{sources: s, seen: map[uint64]bool{}} }

// add takes a frame to lie at an address as linked.
func (e *evidence) add(f *frame, addr uint64) {
	if e.seen[addr] {
		return
	}
	e.seen[addr] = true
	p := e.sources.program
	switch {
	case p.followsCall(addr) || f.MayBeInCall && p.followsCall(p.nextBoundary(addr)):
		e.fits++
	case p.isCode(addr) && f.isStopped(), p.isGoMark(addr):
		e.stopped++
	default:
		e.misfits++
	}
	old, err := p.Origin(addr, !f.isStopped())
	if err == nil && hasName(f.Text, e.sources.symbols.ShortName(old.Addr)) {
		e.names++
	}
}

// bits lets one frame go that follows no call, since the log may not say which one has crashed.
func (e *evidence) bits() int {
	nameBits := sureBits + e.sources.program.pageBits() // it singles out a page
	return e.sources.program.callBits*(e.fits-max(e.misfits-1, 0)) + nameBits*e.names
}

// pageBits returns the bits of the number of pages that have code.
func (p *Program) pageBits() int {
	size := uint64(0)
	for _, s := range p.code {
		size += s.Size
	}
	return bits.Len64(size / pageSize)
}

// contradicts reports whether most frames are where no frame can be.
func (e *evidence) contradicts() bool { return e.misfits > e.fits+1 }

// hasName reports whether a frame's text has a function's name as such, and not in a path or among gdb's arguments.
func hasName(text, name string) bool {
	if name == "" {
		return false
	}
	_, rest, found := strings.Cut(text, " "+name)
	if !found {
		return strings.Contains(text, "("+name+"+")
	}
	return rest == "" || strings.ContainsAny(rest[:1], " (<.:")
}
