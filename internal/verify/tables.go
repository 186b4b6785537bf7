package verify

import (
	"cmp"
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
)

// dispatch is new code that stands for a load from a jump table.
type dispatch struct {
	start copied
	old   isa.Operation

	recoded []isa.Operation // what stands for the load
	path    []copied        // from there to the jump, which is last; empty if the load is the jump
	jump    uint64
	guard   *copied // the branch that leaves when the index is too large
	entries uint64
	class   *dispatchClass // nil until it is linked
}

// dispatchClass is the dispatches that have one computation.
type dispatchClass struct {
	computation
	jumps   []uint64
	runs    bool // with every index
	checked bool
	verdict error
}

// checkDispatches runs each table jump in both files with every index that can reach it.
func (c *checker) checkDispatches(ctx context.Context) error {
	if c.report.Dispatches = len(c.dispatches); len(c.dispatches) == 0 {
		return nil
	}
	slices.SortFunc(c.dispatches, func(a, b *dispatch) int { return cmp.Compare(a.start.addr, b.start.addr) })
	p := c.newPaths()
	for _, d := range c.dispatches {
		p.blameDispatch(p.trace(d), d)
	}
	p.linkAll()
	for _, d := range c.dispatches {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !p.hasFailed(d) {
			p.blameDispatch(p.checkDispatch(d), d)
		}
	}
	return nil
}

func (p *paths) blameDispatch(err error, d *dispatch) {
	if err != nil {
		p.failed[p.oldFunctionAt(d.start.old)] = true
		p.blame(err, d.start.old)
	}
}

// hasFailed reports whether a dispatch's function is already blamed, so that nothing is gained by looking further.
func (p *paths) hasFailed(d *dispatch) bool {
	return len(p.failed) > 0 && p.failed[p.oldFunctionAt(d.start.old)]
}

// linkAll finds where the dispatches lead. The way to a table's base may go through other tables, so the constants
// are taken on trust here, from the ways that are known so far, and are proved again afterwards.
func (p *paths) linkAll() {
	waiting := slices.Clone(p.dispatches)
	for count := 0; count != len(waiting); {
		count = len(waiting)
		clear(p.unset)
		waiting = slices.DeleteFunc(waiting, func(d *dispatch) bool { return p.hasFailed(d) || p.link(d) })
	}
	clear(p.constants)
	clear(p.unset)
}

// trace reads a dispatch's instructions, its bound and its way to the jump.
func (p *paths) trace(d *dispatch) error {
	const maxPath = 1024
	in, ok := d.start, true
	for ok && in.span == d.start.span {
		d.recoded, d.jump = append(d.recoded, in.Operation()), in.addr
		in, ok = p.newAt(in.end(), in.span)
	}
	for steps := 0; d.old.Op != isa.JumpMem; steps++ {
		if !ok || steps == maxPath || in.Flow != isa.Next && in.Flow != isa.Jump && in.Flow != isa.IndirectJump {
			return violation(BadTable, d.start.addr, "its load does not lead straight to a jump")
		}
		if !in.inserted() {
			d.path, d.jump = append(d.path, in), in.addr
		}
		if in.Flow == isa.IndirectJump {
			break
		}
		next := in.end()
		if in.Flow == isa.Jump {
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
		case in.inserted() && in.Flow == isa.Branch && in.Cond == amd64.NotBelow && in.end() == d.start.addr:
			compare, ok := p.previous(in.addr)
			if op = compare.Operation(); !ok || !p.isGuard(&compare) || op.Src != index || !p.onlyRunInto(in.addr) {
				return 0
			}
			d.guard = &in
			return uint64(op.Imm)
		case op.Op == isa.Mask && op.Dst == index && !in.inserted():
			return uint64(op.Imm) + 1
		case in.inserted() && !in.IsNop(), in.Effects().Writes.Has(index):
			return 0
		}
		addr = in.addr
	}
	return 0
}

// link records where a dispatch leads. It reports false if that has to wait for the ways through other tables.
func (p *paths) link(d *dispatch) (done bool) {
	comp, proof := p.describe(d)
	switch proof {
	case pending:
		return false
	case refuted:
		p.blameDispatch(errUnprovedTable(d), d)
		return true
	}
	if p.classes[comp] == nil {
		p.classes[comp] = p.newClass(comp)
	}
	d.class = p.classes[comp]
	d.class.jumps = append(d.class.jumps, d.jump)
	return true
}

func (p *paths) newClass(comp computation) *dispatchClass {
	class := &dispatchClass{computation: comp}
	for index := range comp.entries {
		_, now, ok := p.compute(&comp, index)
		if !ok {
			return class
		}
		if sources := p.tableSources[now.target.n]; len(sources) == 0 || sources[len(sources)-1] != class {
			p.tableSources[now.target.n] = append(sources, class)
		}
	}
	class.runs = true
	return class
}

func errUnprovedTable(d *dispatch) error {
	return violation(BadTable, d.start.addr, "its table's address or length is not proved")
}

func (p *paths) checkDispatch(d *dispatch) error {
	at := d.start.addr
	comp, proof := p.describe(d)
	if proof == pending {
		// No path to it starts at an entry, so it never runs. A case beyond its table's mask is such a place.
		return nil
	}
	last := d.recoded[len(d.recoded)-1].Op
	jumps := last == isa.JumpMem || last == isa.JumpReg
	isLinked := d.class != nil && d.class.runs && d.class.computation == comp
	if proof != proved || !isLinked || p.bound(d) != d.entries || jumps != (d.old.Op == isa.JumpMem) {
		return errUnprovedTable(d)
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
	if !d.class.checked {
		d.class.checked, d.class.verdict = true, p.checkEntries(&comp, at)
	}
	return d.class.verdict
}

// checkEntries shows that each index leads to the same work in both files. at is the address to blame.
func (p *paths) checkEntries(comp *computation, at uint64) error {
	for index := range comp.entries {
		old, now, _ := p.compute(comp, index) // newClass has seen that it runs
		restore := func(r isa.Reg, v value) bool {
			now.set(r, v)
			return old.known.Has(r)
		}
		if _, err := p.follow(way{kind: BadTable, from: at, to: now.target.n, old: old.target.n, restore: restore}); err != nil {
			return err
		}
		for r, regs := amd64.RAX, differences(&old, &now); r < isa.NoReg; r++ {
			if regs.Has(r) && !p.isDead(holding{old.target.n, r}) {
				return violation(BadTable, at, "it changes a register that may be read later")
			}
		}
	}
	return nil
}
