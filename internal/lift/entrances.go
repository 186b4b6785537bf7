package lift

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// findEntrances records the branches from one function to the inside of another.
func (p *Program) findEntrances() {
	for i := range p.parts {
		from := &p.Functions[p.parts[i].function]
		for _, t := range p.parts[i].transfers {
			target := uint64(t.target)
			if t.flow == isa.Call && p.parts[i].start == target {
				continue
			}
			to := p.FunctionAt(target)
			if to != nil && target != to.Addr && (to != from || t.flow == isa.Call) {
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

// pinTargets records that a function's branches will never be re-aimed.
func (p *Program) pinTargets(f *Function) {
	for _, index := range f.parts {
		for _, t := range p.parts[index].transfers {
			p.pinned.add(uint64(t.target))
		}
	}
}

// HasFixedCallers reports whether addr has callers that cannot be aimed at a copy: those that hold it as a pointer,
// and branches in code that is never rewritten.
func (p *Program) HasFixedCallers(addr uint64) bool {
	return p.pointers.has(addr) || p.pinned.has(addr)
}

// EntryBefore returns the entry of the function that has done no work when it comes to addr, or else addr.
func (p *Program) EntryBefore(addr uint64) uint64 {
	if f := p.FunctionAt(addr); f != nil && p.IsAtEntry(f, addr) {
		return f.Addr
	}
	return addr
}

// IsAtEntry reports whether a function does no work before it comes to addr from its entry.
func (p *Program) IsAtEntry(f *Function, addr uint64) bool {
	var in decode.Inst
	for at := f.Addr; at < addr; at += uint64(in.Len) {
		if !in.Decode(p.Arch, p.Image.From(at)) || !in.IsBranchMarker() && !in.IsNop() {
			return false
		}
	}
	return addr >= f.Addr
}
