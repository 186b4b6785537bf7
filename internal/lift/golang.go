package lift

import (
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/gotables"
)

// scanGo skips the Go functions that the runtime treats specially or checksums, and records the ways into the others.
func (s *scanner) scanGo(pt *part) {
	f := pt.goFunc
	s.goRows = s.Go.Rows(f, gotables.UnsafePoint, s.goRows)
	switch {
	case f.IsAssembly():
		pt.skipFor(GoAssembly)
	case s.Go.IsSpecial(f), !s.Go.KnowsPreemption(s.goRows), slices.Contains(s.GoQueries.Askers, f):
		pt.skipFor(GoSpecial)
	case s.Go.IsChecksummed(f):
		pt.skipFor(GoChecksummed)
	case isReadByTracers(s.Go.Name(f)):
		pt.skipFor(ReadByTracers)
	}
	// Method tables hold offsets, which no scan finds, so every function counts as called and pointed to.
	for _, set := range []addressSet{s.targets, s.called, s.pointers} {
		set.add(f.Entry)
	}
	if resume := f.Resume(); resume != 0 {
		s.inner = append(s.inner, resume)
		if !pt.contains(resume) {
			pt.skipFor(UnknownFrames)
		}
	}
}

// formsGoFrameRecord reports whether an instruction forms the return address of the call three instructions on. Up to
// Go 1.25, the assembler stores that in a frame record for duffzero and duffcopy, which have none of their own. Only
// profilers read it, and the original's address serves them as well as the copy's.
func (s *scanner) formsGoFrameRecord(pt *part, in *decode.Inst, addr uint64) bool {
	length := uint64(in.Len)
	call := addr + 3*length
	if pt.goFunc == nil || in.Target(addr) != call+length || !pt.contains(call+length) {
		return false
	}
	var next decode.Inst
	return next.Decode(s.Arch, s.Image.From(call)) && next.Flow == isa.Call
}

// isNoGoPointer reports whether a number that looks like an address can be ignored. All Go entries count as pointed to,
// the compiler puts inner addresses in jump tables alone, and only the runtime's module points into the function table.
func (p *Program) isNoGoPointer(n uint64) bool {
	return p.Go != nil && (p.Go.Code.Contains(n) || p.Go.Table.Contains(n))
}

// isGoMarker reports whether a symbol that the Go linker calls a function only marks a place in the text.
func isGoMarker(name string) bool {
	return name == "runtime.text" || name == "runtime.etext" || strings.HasPrefix(name, "go:")
}

// goNeverReturns reports whether a function of the Go runtime panics or ends the program. Their code does not show it.
func goNeverReturns(name string) bool {
	name, inRuntime := strings.CutPrefix(name, "runtime.")
	switch {
	case !inRuntime, strings.Contains(name, "."), strings.HasPrefix(name, "panicCheck"):
		return false
	case strings.HasPrefix(name, "panic"), strings.HasPrefix(name, "goPanic"):
		return true
	}
	return name == "gopanic" || name == "throw" || name == "fatal"
}

// goFrameSize returns how far the stack pointer is below its value at the entry.
func (b *builder) goFrameSize(addr uint64) int32 { return b.goRows.At(uint32(addr - b.function.Addr)) }

// cutGoFrames takes a call never to return if the code after it has another frame. The runtime reads a caller's frame
// size at the return address, so no such code may come to stand there.
func (b *builder) cutGoFrames() {
	b.goRows = b.Go.Rows(b.function.Go, gotables.FrameSize, b.goRows)
	for i := range b.instrs {
		call := &b.instrs[i]
		if !call.isCall() {
			continue
		}
		next := i + 1
		for next < len(b.instrs) && b.instrs[next].role == isa.Nop {
			next++
		}
		if next == len(b.instrs) || b.goFrameSize(b.instrs[next].addr) != b.goFrameSize(call.addr) {
			call.flow = isa.Trap
		}
	}
}

// findGoQueries leaves GoQueries empty for an unchecked release, whose look-ups may take other arguments.
func (p *Program) findGoQueries() {
	if p.Go != nil && !p.Go.Unchecked {
		p.GoQueries, _ = p.Go.Queries()
	}
}

// GoLookupCalls returns the askers' calls of the look-ups.
func (p *Program) GoLookupCalls() (calls []Site) {
	for _, asker := range p.GoQueries.Askers {
		index := p.findPart(asker.Entry)
		if index < 0 {
			continue
		}
		for _, t := range p.parts[index].transfers {
			if _, isLookup := p.GoQueries.LookupAt(uint64(t.target)); isLookup {
				calls = append(calls, siteOf(t))
			}
		}
	}
	return calls
}
