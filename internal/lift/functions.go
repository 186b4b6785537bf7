package lift

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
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
			if t.flow == isa.Call {
				continue
			}
			target := uint64(t.target)
			if j := p.findPart(target); j >= 0 {
				inside := target != p.parts[j].start
				note(&suitors[j].enteredBy, i)
				suitors[j].notACall = suitors[j].notACall || inside || t.flow != isa.Jump && !p.pointers.has(target)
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
			last := &p.parts[f.parts[len(f.parts)-1]]
			p.parts[i].offset = last.offset + last.end - last.start
			f.parts = append(f.parts, int32(i))
		}
	}
	for i := range p.parts {
		if pt := &p.parts[i]; pt.jumpsIndirectly {
			p.Functions[pt.function].jumpsIndirectly = true
		}
	}
	for addr := range p.probes {
		if f := p.FunctionAt(addr); f != nil {
			f.hasProbes = true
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
	case p.pointers.has(pt.start) && !p.parts[parent].jumpsIndirectly, p.parts[parent].midFrame:
		return nobody // with no table to hold the pointer, it is a function's address
	case s.notACall, s.returnsMid && s.returnsTo == parent:
	default:
		return nobody
	}
	if !p.joinable(pt, &p.parts[parent]) {
		return nobody
	}
	return parent
}

// joinable reports whether one FDE can describe a copy with code from both parts.
func (p *Program) joinable(a, b *part) bool {
	return a.fde != nil && b.fde != nil && p.exceptionTables.Joinable(a.fde, b.fde)
}

// findEntrances records the branches from one function to the inside of another.
func (p *Program) findEntrances() {
	for i := range p.parts {
		from := &p.Functions[p.parts[i].function]
		for _, t := range p.parts[i].transfers {
			target := uint64(t.target)
			if t.flow == isa.Call && p.parts[i].start == target {
				continue
			}
			if to := p.FunctionAt(target); to != nil && target != to.Addr && (to != from || t.flow == isa.Call) {
				to.entrances = append(to.entrances, target)
			}
		}
	}
	for i := range p.Functions {
		f := &p.Functions[i]
		slices.Sort(f.entrances)
		f.entrances = slices.Compact(f.entrances)
		if f.Skip != Eligible {
			p.pinTargets(f)
		}
	}
}
