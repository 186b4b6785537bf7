package lift

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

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
	runReader
	// fates holds what the long walks have found, so that no other goes the same way again.
	fates map[flagState]flagFate
	work  []flagState
}

func (p *Program) newFlagWalker() *flagWalker {
	return &flagWalker{runReader: p.newRunReader(), fates: map[flagState]flagFate{}}
}

// flagState is a place, and the flags that have come there unchanged.
type flagState struct {
	addr    uint64 // of an instruction, unless one of the next two is set
	run     caseRun
	inJump  bool // it stands for the indirect jumps of the part at addr
	pending isa.Flags
}

// walk returns the fate of the flags at an instruction. Nearly always a few steps show it.
func (w *flagWalker) walk(addr uint64) (fate flagFate) {
	const few = 16
	start := flagState{addr: addr, pending: isa.AllFlags}
	w.work = append(w.work[:0], start)
	for i := 0; i < len(w.work) && fate != flagsRead; i++ {
		s := w.work[i]
		if i == few || s.inJump {
			return w.walkFar(start)
		}
		if !slices.Contains(w.work[:i], s) {
			fate = max(fate, w.step(s))
		}
	}
	return fate
}

// walkFromJump starts at all the places that an indirect jump in a part may lead to.
func (w *flagWalker) walkFromJump(addr uint64) flagFate {
	return w.walkFar(flagState{addr: w.PartStart(addr), inJump: true, pending: isa.AllFlags})
}

// walkFar finds the fates of all the states that start leads to.
func (w *flagWalker) walkFar(start flagState) flagFate {
	if fate, known := w.fates[start]; known {
		return fate
	}
	w.work = append(w.work[:0], start)
	sources := map[flagState][]flagState{}
	for i := 0; i < len(w.work); i++ {
		s, first := w.work[i], len(w.work)
		if _, known := w.fates[s]; known {
			continue
		}
		w.fates[s] = w.step(s)
		for _, to := range w.work[first:] {
			sources[to] = append(sources[to], s)
		}
	}
	// The worst fate goes backwards first, so that each state's is raised at most once.
	for fate := flagsRead; fate > flagsDead; fate-- {
		w.work = w.work[:0]
		for s := range sources {
			if w.fates[s] == fate {
				w.work = append(w.work, s)
			}
		}
		for i := 0; i < len(w.work); i++ {
			for _, from := range sources[w.work[i]] {
				if w.fates[from] < fate {
					w.fates[from] = fate
					w.work = append(w.work, from)
				}
			}
		}
	}
	return w.fates[start]
}

func (w *flagWalker) visit(addr uint64, pending isa.Flags) {
	w.work = append(w.work, flagState{addr: addr, pending: pending})
}

// step returns what becomes of the flags in one state, and adds the states that follow to the work.
func (w *flagWalker) step(s flagState) flagFate {
	switch {
	case s.inJump:
		return w.visitTables(s)
	case s.run != caseRun{}:
		if w.isOverread(s.run) {
			return flagsDead
		}
		for target := range w.cases(s.run) {
			w.visit(target, s.pending)
		}
		return flagsDead
	case s.addr == 0: // where the calls of a missing weak function lead
		return flagsLeave
	}
	return w.goStraight(s)
}

// goStraight goes on to the next transfer, or to a fixed boundary, where the walks along one long stretch meet.
func (w *flagWalker) goStraight(s flagState) flagFate {
	const boundary = 256
	var in decode.Inst
	for code := w.Image.From(s.addr); in.Decode(w.Arch, code); code = code[in.Len:] {
		effects := in.FlagEffects()
		if effects.Reads&s.pending != 0 {
			return flagsRead
		}
		s.pending &^= effects.Writes
		if s.pending == 0 {
			return flagsDead
		}
		if in.Flow != isa.Next && in.Flow != isa.System {
			return w.transfer(&in, s)
		}
		s.addr += uint64(in.Len)
		if s.addr%boundary < uint64(in.Len) {
			w.visit(s.addr, s.pending)
			return flagsDead
		}
	}
	return flagsLost
}

// transfer visits where an instruction leads.
func (w *flagWalker) transfer(in *decode.Inst, s flagState) flagFate {
	switch in.Flow {
	case isa.Trap:
		return flagsDead
	case isa.Return:
		return flagsLeave
	case isa.Branch, isa.FixedBranch:
		w.visit(s.addr+uint64(in.Len), s.pending)
	}
	if target, known := w.destination(in, s.addr); known {
		w.visit(target, s.pending)
		return flagsDead
	}
	if in.Flow == isa.IndirectJump && !in.PCRelative() && !w.endsLinkersCode(in, s.addr) {
		w.work = append(w.work, flagState{addr: w.PartStart(s.addr), inJump: true, pending: s.pending})
		return flagsDead
	}
	return flagsLeave
}

// endsLinkersCode reports whether an indirect jump is that of a PLT entry or a veneer, which have no unwind table.
func (w *flagWalker) endsLinkersCode(jump *decode.Inst, addr uint64) bool {
	return w.Arch.VeneerScratch.Has(jump.Operation().Src) && w.findPart(addr) < 0
}

// visitTables visits the tables of a part. Any label that they do not lead to may be the base of a computed jump.
func (w *flagWalker) visitTables(jump flagState) flagFate {
	index := w.findPart(jump.addr)
	if index < 0 {
		return flagsLost
	}
	pt := &w.parts[index]
	bases := map[uint64]bool{}
	for _, ref := range pt.references {
		if addr := uint64(ref.target); addr != pt.start && pt.contains(addr) && !ref.mayBeNumber {
			bases[addr] = true
		}
	}
	fate := flagsLeave // with no table, it is a tail call
	for run := range w.runs(pt) {
		fate = flagsDead
		w.work = append(w.work, flagState{run: run, pending: jump.pending})
		if len(bases) > 0 {
			for target := range w.cases(run) {
				delete(bases, target)
			}
		}
	}
	// With pages, such labels are the origins of narrow tables, which only a graph can read. Only compilers write
	// those, and they pass no flags between functions.
	if len(bases) > 0 && (!w.Arch.HasPages || !w.jumpsToSum(pt)) {
		return flagsLost
	}
	return fate
}

// jumpsToSum reports whether some indirect jump of a part goes to the sum of two registers.
func (p *Program) jumpsToSum(pt *part) bool {
	var sums isa.Regs
	for _, in := range p.Instructions(pt.asBlock()) {
		switch op := in.Operation(); {
		case op.Op == isa.JumpReg && sums.Has(op.Src):
			return true
		case op.Op == isa.LoadAddress && op.Mem.Index != isa.NoReg:
			sums |= op.Dst.Set()
		default:
			sums &^= in.Effects().Writes
		}
	}
	return false
}
