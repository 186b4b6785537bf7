package lift

import "github.com/temper-opt/temper/internal/isa/decode"

// The ABI lets no value pass in the status flags over a call or a return, but hand-written code does it.
// Counters and the guards of jump tables change the flags, so such code has to be found.

// findFlagPassing marks the functions across whose calls and returns the flags carry a value.
func (p *Program) findFlagPassing() {
	var work []*Function
	mark := func(f *Function) {
		if f != nil && !f.passesFlags {
			f.passesFlags = true
			work = append(work, f)
		}
	}
	w := p.newFlagWalker()
	returns := returnsMemo{program: p}
	for i := range p.parts {
		pt := &p.parts[i]
		for _, addr := range pt.calls {
			var call decode.Inst
			call.Decode(p.Arch, p.Image.From(uint64(addr)))
			callee, known := p.destination(&call, uint64(addr))
			if known && !returns.of(callee) || w.walk(uint64(addr)+uint64(call.Len)) != flagsRead {
				continue
			}
			mark(&p.Functions[pt.function])
			mark(p.FunctionAt(callee))
			p.flagsEverywhere = p.flagsEverywhere || !known
		}
		pt.calls = nil
		mayBeCalledIndirectly := pt.fde != nil && !pt.midFrame && p.pointers.has(pt.start)
		if mayBeCalledIndirectly && w.walk(pt.start) == flagsRead {
			p.flagsEverywhere = true
		}
	}
	// The flags may come from anything that a marked function calls or jumps to.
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
