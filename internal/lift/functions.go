package lift

import (
	"encoding/binary"
	"slices"

	"github.com/temper-opt/temper/internal/x86"
)

const (
	nobody  = -1
	several = -2
)

// suitor gathers what tells whether a part is a cold part of another.
type suitor struct {
	enteredBy  int32 // the part that branches to it
	returnsTo  int32 // the part into whose inside it branches
	notACall   bool  // it is entered in a way that a tail call never is
	returnsMid bool
}

func note(who *int32, part int) {
	if *who == nobody {
		*who = int32(part)
	} else if *who != int32(part) {
		*who = several
	}
}

// groupParts joins each cold part to its function. A cold part is never called, and deals with one other part only,
// in a way that no function does: in the middle of a frame, or by branches to an inside or on a condition.
func (p *Program) groupParts() {
	suitors := make([]suitor, len(p.parts))
	for i := range suitors {
		suitors[i] = suitor{enteredBy: nobody, returnsTo: nobody}
	}
	for i := range p.parts {
		for _, t := range p.parts[i].transfers {
			if t.flow == x86.Call {
				continue
			}
			target := uint64(t.target)
			if j := p.findPart(target); j >= 0 {
				inside := target != p.parts[j].start
				note(&suitors[j].enteredBy, i)
				suitors[j].notACall = suitors[j].notACall || inside || t.flow != x86.Jump && !p.pointers.has(target)
				if inside {
					note(&suitors[i].returnsTo, j)
					suitors[i].returnsMid = true
				}
			}
		}
	}
	parents := make([]int32, len(p.parts))
	for i := range p.parts {
		parents[i] = p.parentOf(&p.parts[i], suitors[i])
	}
	// A function that only jumps and pointers reach looks like a part of its own cold part. The frame tells them
	// apart, and else the order: compilers put cold parts first.
	for i, parent := range parents {
		if parent >= 0 && parents[parent] == int32(i) && (p.parts[i].midFrame || !p.parts[parent].midFrame) {
			parents[parent] = nobody
		}
	}
	isCold := func(i int) bool { return parents[i] >= 0 && parents[parents[i]] < 0 }
	for i := range p.parts {
		if pt := &p.parts[i]; !isCold(i) {
			pt.function = int32(len(p.Functions))
			p.Functions = append(p.Functions, Function{Addr: pt.start, Go: pt.goFunc, parts: []int32{int32(i)}})
		}
	}
	for i := range p.parts {
		if isCold(i) {
			p.parts[i].function = p.parts[parents[i]].function
			f := &p.Functions[p.parts[i].function]
			f.parts = append(f.parts, int32(i))
		}
	}
}

func (p *Program) parentOf(pt *part, s suitor) int32 {
	parent := s.enteredBy
	if parent == nobody {
		parent = s.returnsTo // only a jump table leads to it
	}
	switch {
	case parent < 0, pt.skip != Eligible, p.called.has(pt.start):
		return nobody
	case pt.midFrame:
		return parent
	case p.pointers.has(pt.start) && !p.parts[parent].jumpsIndirectly, p.parts[parent].midFrame:
		return nobody // with no table to hold the pointer, it is a function's address
	case s.notACall, s.returnsMid && s.returnsTo == parent:
		return parent
	}
	return nobody
}

// skipUnsafe settles which functions are left alone.
func (p *Program) skipUnsafe(dataPointers []reference) {
	for i := range p.Functions {
		f := &p.Functions[i]
		if entry := &p.parts[f.parts[0]]; entry.startsPatchable && !entry.midFrame && !p.IsProbe(f.Addr) {
			entry.skipFor(PatchableEntry)
		}
	}
	p.skipListed()
	for _, ref := range dataPointers {
		p.judgeReference(ref, nobody)
	}
	for i := range p.parts {
		for _, ref := range p.parts[i].references {
			p.judgeReference(ref, p.parts[i].function)
		}
		for _, t := range p.parts[i].transfers {
			if target := uint64(t.target); !p.starts.has(target) {
				p.skipAt(target, Overlapping)
			}
		}
	}
	for i := range p.Functions {
		f := &p.Functions[i]
		for _, index := range f.parts {
			if f.Skip == Eligible {
				f.Skip = p.parts[index].skip
			}
		}
	}
}

func (p *Program) skipAt(addr uint64, reason Reason) {
	if i := p.findPart(addr); i >= 0 {
		p.parts[i].skipFor(reason)
	}
}

// judgeReference skips a function whose inner addresses are used for anything but its own indirect jumps. They may be
// compared with a pc, as for restartable sequences, cancellation ranges and fault handlers, or lead to data.
func (p *Program) judgeReference(ref reference, from int32) {
	target := uint64(ref.target)
	if ref.touches {
		p.skipAt(target, DataInCode)
		return
	}
	pt := p.partBefore(target)
	switch {
	case pt == nil, target > pt.end:
	case target == pt.end:
		if from != nobody && !ref.guessed && !p.starts.has(target) && from != pt.function {
			pt.skipFor(LookedUpByPC)
		}
	case !p.starts.has(target):
		if !ref.guessed {
			pt.skipFor(DataInCode)
		}
	case from != nobody && from != pt.function && !ref.guessed, !p.jumpsIndirectly(&p.Functions[pt.function]):
		pt.skipFor(LookedUpByPC)
	}
}

func (p *Program) jumpsIndirectly(f *Function) bool {
	return slices.ContainsFunc(f.parts, func(i int32) bool { return p.parts[i].jumpsIndirectly })
}

// skipListed skips the functions that sections list for the kernel or a tracer.
func (p *Program) skipListed() {
	img := p.Image
	for _, list := range []struct {
		section       string
		first, stride uint64
		reason        Reason
	}{
		{"__rseq_cs", 8, 32, LookedUpByPC}, // start_ip of each struct rseq_cs
		{"__patchable_function_entries", 0, 8, PatchableEntry},
		{"__mcount_loc", 0, 8, PatchableEntry},
	} {
		section := img.Section(list.section)
		data := img.Content(section)
		for at := list.first; at+8 <= uint64(len(data)); at += list.stride {
			addr := binary.LittleEndian.Uint64(data[at:])
			for _, r := range img.RelocationsIn(section.Addr+at, section.Addr+at+1) {
				addr, _ = img.Pointee(r)
			}
			// The room for a patch may start before the entry.
			for in := (x86.Inst{}); p.findPart(addr) < 0 && in.Decode(img.From(addr)) && in.IsNop(); {
				addr += uint64(in.Len)
			}
			p.skipAt(addr, list.reason)
		}
	}
}

// findEntrances records the branches from one function to the inside of another.
func (p *Program) findEntrances() {
	for i := range p.parts {
		from := &p.Functions[p.parts[i].function]
		for _, t := range p.parts[i].transfers {
			target := uint64(t.target)
			if from.Skip != Eligible {
				p.pinned.add(target)
			}
			if t.flow == x86.Call && p.parts[i].start == target {
				continue
			}
			if to := p.FunctionAt(target); to != nil && target != to.Addr && (to != from || t.flow == x86.Call) {
				to.entrances = append(to.entrances, target)
			}
		}
	}
	for i := range p.Functions {
		f := &p.Functions[i]
		slices.Sort(f.entrances)
		f.entrances = slices.Compact(f.entrances)
	}
}

// findFlagPassing marks the functions across whose calls and returns the status flags carry a value.
// The ABI forbids that, but hand-written code does it.
func (p *Program) findFlagPassing() {
	var work []*Function
	mark := func(f *Function) {
		if f != nil && !f.givesFlags {
			f.givesFlags, work = true, append(work, f)
		}
	}
	for i := range p.Functions {
		f := &p.Functions[i]
		f.takesFlags = p.parts[f.parts[0]].takesFlags || len(f.entrances) > 0
	}
	for i := range p.parts {
		for _, t := range p.parts[i].transfers {
			if t.readsFlags && p.Returns(uint64(t.target)) {
				mark(&p.Functions[p.parts[i].function])
			}
		}
	}
	for len(work) > 0 {
		f := work[len(work)-1]
		work = work[:len(work)-1]
		for _, index := range f.parts {
			for _, t := range p.parts[index].transfers {
				mark(p.FunctionAt(uint64(t.target)))
			}
		}
	}
}
