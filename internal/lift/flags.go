package lift

import (
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/isa/decode"
)

// The ABI lets no value pass in the status flags over a call or a return, but hand-written code does it.
// Counters and the guards of jump tables change the flags, so such code has to be found.

// findFlagPassing marks the functions across whose calls and returns the flags carry a value.
func (p *Program) findFlagPassing(ctx context.Context) error {
	var work []*Function
	mark := func(f *Function) {
		if f != nil && !f.passesFlags {
			f.passesFlags = true
			work = append(work, f)
		}
	}
	if err := p.Workers.Each(ctx, len(p.parts), p.newCallFilter); err != nil {
		return err
	}
	w := p.newFlagWalker()
	for i := range p.parts {
		pt := &p.parts[i]
		for _, addr := range pt.calls {
			_, callee, known := p.callAt(uint64(addr))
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
	return nil
}

// newCallFilter returns a worker that keeps, of a part's calls, those that may return to code which reads the flags.
func (p *Program) newCallFilter() func(part int) error {
	w := p.newFlagWalker()
	returns := returnsMemo{program: p}
	isHarmless := func(addr uint32) bool {
		call, callee, known := p.callAt(uint64(addr))
		if known && !returns.of(callee) || p.callsImportWithNoReturn(&call, uint64(addr)) {
			return true
		}
		return w.walk(uint64(addr)+uint64(call.Len)) != flagsRead
	}
	return func(part int) error {
		p.parts[part].calls = slices.DeleteFunc(p.parts[part].calls, isHarmless)
		return nil
	}
}

func (p *Program) callAt(addr uint64) (call decode.Inst, callee uint64, known bool) {
	call.Decode(p.Arch, p.Image.From(addr))
	callee, known = p.destination(&call, addr)
	return call, callee, known
}
