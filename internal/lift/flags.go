package lift

import (
	"slices"

	"github.com/temper-opt/temper/internal/x86"
)

// The ABI lets no value pass in the status flags over a call or a return, but hand-written code does it.
// Counters and the guards of jump tables change the flags, so such code has to be found.

// findFlagPassing marks the functions across whose calls and returns the flags carry a value.
func (p *Program) findFlagPassing() {
	var work []*Function
	mark := func(f *Function) {
		if f != nil && !f.givesFlags {
			f.givesFlags, work = true, append(work, f)
		}
	}
	w := flagWalker{Program: p}
	for i := range p.parts {
		pt := &p.parts[i]
		for _, addr := range pt.calls {
			var call x86.Inst
			call.Decode(p.Image.From(uint64(addr)))
			callee, known := p.destination(&call, uint64(addr))
			if known && !p.Returns(callee) || w.walk(uint64(addr)+uint64(call.Len)) != flagsRead {
				continue
			}
			mark(&p.Functions[pt.function])
			mark(p.FunctionAt(callee))
			p.flagsEverywhere = p.flagsEverywhere || !known
		}
		pt.calls = nil
		if pt.fde != nil && !pt.midFrame && p.pointers.has(pt.start) && w.walk(pt.start) == flagsRead {
			p.flagsEverywhere = true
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

// destination returns where a call or jump always goes, if that is known.
func (p *Program) destination(in *x86.Inst, addr uint64) (uint64, bool) {
	if in.Flow.Direct() {
		return in.Target(addr), true
	}
	return p.Bound(in, addr)
}

// flagFate is what becomes of the flags from some place on. A higher one outweighs a lower.
type flagFate uint8

const (
	flagsDead  flagFate = iota // on every way they are replaced
	flagsLeave                 // they may come to a return or an unknown callee
	flagsLost                  // some way cannot be followed
	flagsRead
)

// flagWalker follows the flags through jumps and into callees.
type flagWalker struct {
	*Program
	work    []flagState
	seen    map[flagState]bool
	jumpers []flagState // the starts of the parts whose cases have been visited
}

// flagState is a place, and the flags that have come there unchanged.
type flagState struct {
	addr    uint64
	pending x86.Flags
}

func (w *flagWalker) walk(addr uint64) flagFate {
	w.work = append(w.work[:0], flagState{addr, x86.AllFlags})
	return w.finish(flagsDead)
}

// walkFromJump starts at all the places that an indirect jump in a part may lead to.
func (w *flagWalker) walkFromJump(addr uint64) flagFate {
	w.work = w.work[:0]
	return w.finish(w.visitCases(flagState{addr, x86.AllFlags}))
}

func (w *flagWalker) finish(fate flagFate) flagFate {
	for i := 0; i < len(w.work) && fate != flagsRead; i++ {
		fate = max(fate, w.run(w.work[i]))
	}
	for _, s := range w.work {
		delete(w.seen, s)
	}
	w.jumpers = w.jumpers[:0]
	return fate
}

func (w *flagWalker) visit(s flagState) {
	if w.seen == nil {
		w.seen = map[flagState]bool{}
	}
	if !w.seen[s] {
		w.seen[s], w.work = true, append(w.work, s)
	}
}

// run goes straight on, and leaves the other ways for later.
func (w *flagWalker) run(s flagState) flagFate {
	if s.addr == 0 { // where the calls of a missing weak function lead
		return flagsLeave
	}
	var in x86.Inst
	for code := w.Image.From(s.addr); in.Decode(code); code = code[in.Len:] {
		if in.FlagsRead()&s.pending != 0 {
			return flagsRead
		}
		s.pending &^= in.FlagsWritten()
		if s.pending == 0 {
			return flagsDead
		}
		if in.Flow != x86.Next && in.Flow != x86.System {
			if fate, ends := w.transfer(&in, s); ends {
				return fate
			}
		}
		s.addr += uint64(in.Len)
	}
	return flagsLost
}

// transfer visits where an instruction leads, and reports whether the straight way ends with it.
func (w *flagWalker) transfer(in *x86.Inst, s flagState) (fate flagFate, ends bool) {
	switch in.Flow {
	case x86.Trap:
		return flagsDead, true
	case x86.Return:
		return flagsLeave, true
	}
	if target, known := w.destination(in, s.addr); known {
		w.visit(flagState{target, s.pending})
		return flagsDead, in.Flow != x86.Branch && in.Flow != x86.FixedBranch
	}
	if in.Flow == x86.IndirectJump && !in.RIPRelative() {
		return w.visitCases(s), true
	}
	return flagsLeave, true
}

// visitCases visits what the tables of a part lead to. Any other label may be the base of a computed jump.
func (w *flagWalker) visitCases(jump flagState) flagFate {
	index := w.findPart(jump.addr)
	if index < 0 {
		return flagsLost
	}
	pt := &w.parts[index]
	if slices.Contains(w.jumpers, flagState{pt.start, jump.pending}) {
		return flagsDead // nothing more than before
	}
	w.jumpers = append(w.jumpers, flagState{pt.start, jump.pending})
	cases := slices.Collect(w.cases(pt))
	for _, target := range cases {
		w.visit(flagState{target, jump.pending})
	}
	isBase := func(ref reference) bool {
		addr := uint64(ref.target)
		return addr != pt.start && pt.contains(addr) && !ref.guessed && !slices.Contains(cases, addr)
	}
	if slices.ContainsFunc(pt.references, isBase) {
		return flagsLost
	}
	if len(cases) == 0 {
		return flagsLeave // a tail call
	}
	return flagsDead
}
