package verify

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
)

// baseGuard is inserted code that lets a dispatch go on only if the load's base register holds one address.
// It forms that address in a register, compares the two, and branches away if they differ.
type baseGuard struct {
	start, end uint64
	load       uint64 // where what stands for the old load starts
	table      value
	comparand  isa.Reg
	fallback   uint64
}

// baseGuardLen is its number of instructions.
const baseGuardLen = 4

// readBaseGuard reads the one that starts at an instruction. Only the guard of the index may stand between it and its
// dispatch, with which checkDispatches proves the rest.
func (c *checker) readBaseGuard(first *newInstruction) (g baseGuard, ok bool) {
	if first.kind != origin.Inserted || first.Ref.Kind != isa.Page21 {
		return g, false
	}
	code := [baseGuardLen]newInstruction{*first}
	for i := 1; i < len(code); i++ {
		if code[i], ok = c.newAt(code[i-1].end(), first.span); !ok || code[i].span != first.span {
			return g, false
		}
	}
	old, ok := c.oldAt(first.old)
	page, offset, branch := code[0].Operation(), code[1].Operation(), &code[3]
	var formed state
	base := old.Operation().Mem.Base
	ok = ok && readsTable(old.Operation()) &&
		c.setRegister(&formed, &code[0].instruction, &page) && c.setRegister(&formed, &code[1].instruction, &offset) &&
		offset.Dst == page.Dst && c.rules.LeavesUnlessEqual(c.newFrom(code[2].addr), base, page.Dst)
	if !ok {
		return g, false
	}
	g = baseGuard{start: first.addr, end: branch.end(), table: formed.get(page.Dst), comparand: page.Dst}
	g.fallback = branch.target()
	g.load, ok = c.loadAfter(branch)
	return g, ok
}

// loadAfter returns where the dispatch starts that follows a base guard's branch.
func (c *checker) loadAfter(branch *newInstruction) (addr uint64, ok bool) {
	in, ok := c.newAt(branch.end(), branch.span)
	if ok && in.span == branch.span && c.isGuard(&in) {
		in, _ = c.newAt(in.end(), in.span)
		in, ok = c.newAt(in.end(), in.span)
	}
	return in.addr, ok && in.kind == origin.Recoded && in.old == branch.old && !in.Flow.Direct()
}

// baseGuardOf returns the guard before a dispatch, or nil. isWhole says that no way leads into its middle.
func (p *paths) baseGuardOf(d *dispatch) (_ *baseGuard, isWhole bool) {
	const indexGuardLen = 2
	at, isWhole := d.start.addr, true
	for range baseGuardLen + indexGuardLen {
		in, ok := p.previous(at)
		if !ok || !in.inserted() {
			break
		}
		isWhole = isWhole && p.onlyFallsInto(at)
		if g, ok := p.readBaseGuard(&in); ok && g.load == d.start.addr {
			return &g, isWhole
		}
		at = in.addr
	}
	return nil, true
}

// mayCompareIn reports whether the original has no use for a register's value at a dispatch's load.
func (p *paths) mayCompareIn(d *dispatch, reg isa.Reg) bool {
	f := p.oldFunctionAt(d.start.old)
	isSpare := f != nil && p.spareAtBlocks(f, reg.Set()) != 0 && !p.isReadInRun(d.start.old, reg)
	return isSpare || p.isDead(registerAt{d.start.old, reg})
}
