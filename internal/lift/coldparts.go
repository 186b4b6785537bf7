package lift

import "github.com/temper-opt/temper/internal/isa"

// Compilers move the cold blocks of a function to a part with an FDE of its own. A cold part is never called, and
// deals with one other part only, in a way that no function does: in the middle of a frame, or by branches to an
// inside or on a condition.

// These stand for the index of a part or a function where there is not exactly one.
const (
	none    = -1
	several = -2
)

// branchSummary sums up the branches between a part and the others.
type branchSummary struct {
	enteredBy   int32 // the part that branches to it
	returnsTo   int32 // the part into whose inside it branches
	notTailCall bool  // it is entered in a way that a tail call never is
}

// including returns what an index that may be none or several becomes when it must cover a part too.
func including(index int32, part int) int32 {
	if index == none || index == int32(part) {
		return int32(part)
	}
	return several
}

// groupParts makes the functions, and joins each cold part to its own.
func (p *Program) groupParts() {
	parents := p.findParents()
	isCold := func(i int) bool { return parents[i] >= 0 && parents[parents[i]] < 0 }
	for i := range p.parts {
		if !isCold(i) {
			p.startFunction(i)
		}
	}
	for i := range p.parts {
		if isCold(i) {
			p.joinFunction(i, p.parts[parents[i]].function)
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

func (p *Program) startFunction(entry int) {
	pt := &p.parts[entry]
	pt.function = int32(len(p.Functions))
	p.Functions = append(p.Functions, Function{Addr: pt.start, Go: pt.goFunc, parts: []int32{int32(entry)}})
}

func (p *Program) joinFunction(cold int, function int32) {
	pt, f := &p.parts[cold], &p.Functions[function]
	last := &p.parts[f.parts[len(f.parts)-1]]
	pt.function = function
	pt.offset = last.offset + last.end - last.start
	f.parts = append(f.parts, int32(cold))
}

// findParents returns for each part the one whose cold part it seems to be, or none.
func (p *Program) findParents() []int32 {
	parents := make([]int32, len(p.parts))
	for i, branches := range p.summarizeBranches() {
		parents[i] = p.parentOf(&p.parts[i], branches)
	}
	// A function that only jumps and pointers reach looks like a part of its own cold part. The frame tells them
	// apart, and else the order: compilers put cold parts first.
	for i, parent := range parents {
		mutual := parent >= 0 && parents[parent] == int32(i)
		if mutual && (p.parts[i].midFrame || !p.parts[parent].midFrame) {
			parents[parent] = none
		}
	}
	return parents
}

func (p *Program) summarizeBranches() []branchSummary {
	summaries := make([]branchSummary, len(p.parts))
	for i := range summaries {
		summaries[i] = branchSummary{enteredBy: none, returnsTo: none}
	}
	for from := range p.parts {
		for _, t := range p.parts[from].transfers {
			if t.flow == isa.Call {
				continue
			}
			target := uint64(t.target)
			to := p.findPart(target)
			if to < 0 {
				continue
			}
			summaries[to].enteredBy = including(summaries[to].enteredBy, from)
			inside := target != p.parts[to].start
			if inside || t.flow != isa.Jump && !p.pointers.has(target) {
				summaries[to].notTailCall = true
			}
			if inside {
				summaries[from].returnsTo = including(summaries[from].returnsTo, to)
			}
		}
	}
	return summaries
}

func (p *Program) parentOf(pt *part, branches branchSummary) int32 {
	parent := branches.enteredBy
	if parent == none {
		parent = branches.returnsTo // only a jump table leads to it
	}
	if parent < 0 || pt.skip != Eligible || p.called.has(pt.start) {
		return none
	}
	if !pt.midFrame {
		// With no table to hold a pointer, that is a function's address.
		isPointedTo := p.pointers.has(pt.start) && !p.parts[parent].jumpsIndirectly
		unlikeFunction := branches.notTailCall || branches.returnsTo == parent
		if isPointedTo || p.parts[parent].midFrame || !unlikeFunction {
			return none
		}
	}
	if !p.joinable(pt, &p.parts[parent]) {
		return none
	}
	return parent
}

// joinable reports whether one FDE can describe a copy with code from both parts.
func (p *Program) joinable(a, b *part) bool {
	return a.fde != nil && b.fde != nil && p.exceptionTables.Joinable(a.fde, b.fde)
}
