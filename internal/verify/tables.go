package verify

import (
	"cmp"
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/x86"
)

// dispatch is new code that stands for a load from a jump table.
type dispatch struct {
	start copied
	old   x86.Operation

	recoded []x86.Operation // what stands for the load
	path    []copied        // from there to the jump, which is last; empty if the load is the jump
	jump    uint64
	guard   *copied // the branch that leaves when the index is too large
	entries uint64
	linked  bool
}

// checkDispatches runs each table jump in both files with every index that can reach it.
func (c *checker) checkDispatches(ctx context.Context) error {
	if c.report.Dispatches = len(c.dispatches); len(c.dispatches) == 0 {
		return nil
	}
	slices.SortFunc(c.dispatches, func(a, b *dispatch) int { return cmp.Compare(a.start.addr, b.start.addr) })
	p := c.newPaths()
	c.dispatches = slices.DeleteFunc(c.dispatches, func(d *dispatch) bool {
		err := p.trace(d)
		c.blame(err, d.start.old)
		return err != nil
	})
	// The way to a table's base may lead through other tables, so first find all the ways on trust.
	for progress := true; progress; {
		progress = false
		for _, d := range c.dispatches {
			if !d.linked && p.link(d) {
				d.linked, progress = true, true
			}
		}
	}
	clear(p.constants)
	for _, d := range c.dispatches {
		if err := ctx.Err(); err != nil {
			return err
		}
		c.blame(p.checkDispatch(d), d.start.old)
	}
	return nil
}

// trace reads a dispatch's instructions, its bound and its way to the jump.
func (p *paths) trace(d *dispatch) error {
	const maxPath = 1024
	in, ok := d.start, true
	for ok && in.span == d.start.span {
		d.recoded, d.jump = append(d.recoded, in.Operation()), in.addr
		in, ok = p.newAt(in.end(), in.span)
	}
	for steps := 0; d.old.Op != x86.JumpMem; steps++ {
		if !ok || steps == maxPath || in.Flow != x86.Next && in.Flow != x86.Jump && in.Flow != x86.IndirectJump {
			return violation(BadTable, d.start.addr, "its load does not lead straight to a jump")
		}
		if !in.inserted() {
			d.path, d.jump = append(d.path, in), in.addr
		}
		if in.Flow == x86.IndirectJump {
			break
		}
		next := in.end()
		if in.Flow == x86.Jump {
			next = in.target()
		}
		in, ok = p.newAt(next, in.span)
	}
	if d.entries = p.bound(d); d.entries == 0 || d.entries > 1<<16 {
		return violation(BadTable, d.start.addr, "nothing keeps its index within the table")
	}
	return nil
}

// bound returns a number that the index is below, by a guard or a mask with no other way in after it.
func (p *paths) bound(d *dispatch) uint64 {
	index := d.old.Mem.Index
	for addr := d.start.addr; p.onlyRunInto(addr); {
		in, ok := p.previous(addr)
		switch op := in.Operation(); {
		case !ok:
			return 0
		case in.inserted() && in.Flow == x86.Branch && in.Cond() == x86.NotBelow && in.end() == d.start.addr:
			compare, ok := p.previous(in.addr)
			if op = compare.Operation(); !ok || !p.isGuard(&compare) || op.Src != index || !p.onlyRunInto(in.addr) {
				return 0
			}
			d.guard = &in
			return uint64(op.Imm)
		case op.Op == x86.Mask && op.Dst == index && !in.inserted():
			return uint64(op.Imm) + 1
		case in.inserted() && !in.IsNop(), in.Effects().Writes.Has(index):
			return 0
		}
		addr = in.addr
	}
	return 0
}

// link records where a dispatch leads, and reports whether its constants could be found.
func (p *paths) link(d *dispatch) bool {
	var targets []uint64
	for index := range d.entries {
		_, now, ok := p.run(d, index)
		if !ok {
			return false
		}
		targets = append(targets, now.target.n)
	}
	slices.Sort(targets)
	for _, target := range slices.Compact(targets) {
		p.tableSources[target] = append(p.tableSources[target], d.jump)
	}
	return true
}

// machine is the part of one file's state that a dispatch computes.
type machine struct {
	regs   [x86.NoReg + 1]value
	known  x86.Regs
	target value
}

func (m *machine) set(r x86.Reg, v value) { m.regs[r], m.known = v, m.known|r.Set() }

// execute does one operation on known values.
func (p *paths) execute(m *machine, img *elfimage.Image, op x86.Operation) bool {
	uses := func(regs x86.Regs) bool { return regs&^m.known == 0 }
	mem := op.Mem
	base := m.regs[mem.Base].plus(p.number(uint64(int64(mem.Disp))))
	slot := base.plus(p.number(m.regs[mem.Index].n * uint64(mem.Scale)))
	inFile := uses(mem.Base.Set()|mem.Index.Set()) && slot == p.address(slot.n) && m.regs[mem.Index].addresses == 0
	switch op.Op {
	case x86.LoadSigned32:
		offset, ok := img.ConstantOffset(slot.n)
		m.set(op.Dst, p.number(uint64(offset)))
		return ok && inFile
	case x86.Load64, x86.JumpMem:
		pointer, ok := img.ConstantPointer(slot.n)
		if m.target = p.address(pointer); op.Op == x86.Load64 {
			m.set(op.Dst, m.target)
		}
		return ok && inFile
	case x86.JumpReg:
		m.target = m.regs[op.Src]
		return uses(op.Src.Set())
	}
	x, y, constant, ok := op.Sum()
	ok = ok && uses(x.Set()|y.Set())
	sum := m.regs[x].plus(m.regs[y]).plus(p.number(uint64(constant)))
	m.set(op.Dst, sum)
	return ok
}

func differences(a, b *machine) (regs x86.Regs) {
	for r := range x86.NoReg {
		if a.known.Has(r) != b.known.Has(r) || a.known.Has(r) && a.regs[r] != b.regs[r] {
			regs |= r.Set()
		}
	}
	return regs
}

// run takes both files from the load to the jump with one index.
func (p *paths) run(d *dispatch, index uint64) (old, now machine, ok bool) {
	fetch := func(addr uint64, r x86.Reg) bool {
		if r == x86.NoReg || old.known.Has(r) {
			return true
		}
		v, known := p.constants[holding{addr, r}]
		if !known {
			var agreed bool
			v, known, agreed = p.constant(holding{addr, r})
			known = known && agreed
		}
		old.set(r, v)
		now.set(r, v)
		return known
	}
	old.set(d.old.Mem.Index, p.number(index))
	now.set(d.old.Mem.Index, p.number(index))
	ok = fetch(d.start.addr, d.old.Mem.Base) && p.execute(&old, p.before, d.old)
	for _, op := range d.recoded {
		ok = ok && p.execute(&now, p.after, op)
	}
	computed := d.old.Dst.Set() | differences(&old, &now)
	for i := 0; i < len(d.path) && ok; i++ {
		in := &d.path[i]
		op, effects := in.Operation(), in.Effects()
		if effects.Reads&computed == 0 && in.Flow != x86.IndirectJump {
			ok = effects.Writes&^effects.Replaces&computed == 0
			old.known, now.known, computed = old.known&^effects.Writes, now.known&^effects.Writes, computed&^effects.Writes
			continue
		}
		for r := range x86.NoReg {
			ok = ok && (!effects.Reads.Has(r) || fetch(in.addr, r))
		}
		ok = ok && !in.RIPRelative() && p.execute(&old, p.before, op) && p.execute(&now, p.after, op)
		computed |= op.Dst.Set()
	}
	return old, now, ok && old.target == p.address(old.target.n) && now.target == p.address(now.target.n)
}

func (p *paths) checkDispatch(d *dispatch) error {
	at := d.start.addr
	last := d.recoded[len(d.recoded)-1].Op
	if jumps := last == x86.JumpMem || last == x86.JumpReg; !d.linked || p.bound(d) != d.entries || jumps != (d.old.Op == x86.JumpMem) {
		return violation(BadTable, at, "its table's address or length is not proved")
	}
	if d.guard != nil {
		arrival, err := p.follow(way{kind: BadTable, from: at, to: d.guard.target(), old: d.start.old})
		if _, patched := slices.BinarySearch(p.patches, arrival); err != nil || arrival != d.start.old || patched {
			return violation(BadTable, at, "an index beyond its table does not go to the original")
		}
	}
	changesFlags := d.guard != nil || len(d.recoded) > 1
	if changesFlags && p.flagsLive(d.start.old, d.start.old) {
		return violation(BadTable, at, "it changes flags that are read later")
	}
	for index := range d.entries {
		old, now, ok := p.run(d, index)
		if !ok {
			return violation(BadTable, at, "what it computes is not proved")
		}
		restore := func(r x86.Reg, v value) bool {
			now.set(r, v)
			return old.known.Has(r)
		}
		if _, err := p.follow(way{kind: BadTable, from: at, to: now.target.n, old: old.target.n, restore: restore}); err != nil {
			return err
		}
		for r, regs := x86.RAX, differences(&old, &now); r < x86.NoReg; r++ {
			if regs.Has(r) && !p.isDead(holding{old.target.n, r}) {
				return violation(BadTable, at, "it changes a register that may be read later")
			}
		}
	}
	return nil
}
