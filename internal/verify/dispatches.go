package verify

import (
	"cmp"
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
)

// dispatch is new code that stands for a load from a jump table.
type dispatch struct {
	start newInstruction
	old   isa.Operation

	recoded   []instruction    // what stands for the load
	path      []newInstruction // from there to the jump, which is last; empty if the load is the jump
	jump      uint64
	guarded   bool       // a branch leaves when the index is too large
	fallback  uint64     // where that goes
	baseGuard *baseGuard // nil unless one precedes it
	entries   uint64
	class     *dispatchClass // nil until it is linked
}

// dispatchClass is the dispatches that have one computation.
type dispatchClass struct {
	computation
	jumps   []uint64
	runs    bool // the computation succeeds with every index
	checked bool
	verdict error
}

// checkDispatches runs each table jump in both files with every index that can reach it.
func (c *checker) checkDispatches(ctx context.Context) error {
	dispatches := c.newFlow.dispatches
	c.report.Dispatches = len(dispatches)
	if len(dispatches)+len(c.newFlow.sums)+len(c.labels) == 0 {
		return nil
	}
	slices.SortFunc(dispatches, func(a, b *dispatch) int { return cmp.Compare(a.start.addr, b.start.addr) })
	p := c.newPaths()
	c.paths = p
	for _, d := range dispatches {
		p.blameDispatch(p.trace(d), d)
	}
	p.linkAll()
	for p.widenBounds() {
		p.linkAll()
	}
	for _, d := range dispatches {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !p.hasFailed(d) {
			p.blameDispatch(p.checkDispatch(d), d)
		}
	}
	p.checkSums()
	return nil
}

// readsTable reports whether an operation may be the load from a jump table.
func readsTable(op isa.Operation) bool { return loadedSize(op.Op) > 0 && op.Mem.Index != isa.NoReg }

// checkSums shows that each way to a recoded sum comes straight from a dispatch, whose proof then covers the sum.
func (p *paths) checkSums() {
	isLoad := map[int32]bool{} // by span
	for _, d := range p.newFlow.dispatches {
		isLoad[d.start.span] = true
	}
	for _, sum := range p.newFlow.sums {
		if !p.comesOnlyFrom(sum, isLoad) {
			p.blame(violation(BadTable, sum, "it adds what may be no entry of a private table"), p.originOf(sum))
		}
	}
}

// comesOnlyFrom reports whether every path to addr comes from one of some spans, with no choice of the original's
// on the way.
func (p *paths) comesOnlyFrom(addr uint64, spans map[int32]bool) bool {
	seen := map[uint64]bool{}
	for work := []uint64{addr}; len(work) > 0; work = work[1:] {
		at := work[0]
		if p.entered.has(at) || len(p.padSources[at])+len(p.tableSources[at]) > 0 {
			return false
		}
		var sources []newInstruction
		if in, ok := p.previous(at); ok {
			sources = append(sources, in)
		}
		for _, e := range p.edgesTo(at) {
			in, _ := p.newAt(uint64(e.from), 0)
			sources = append(sources, in)
		}
		for _, in := range sources {
			if !in.inserted() && in.Flow != isa.Next && in.Flow != isa.Jump || replacesCall(in.kind) {
				return false
			}
			if !spans[in.span] && !seen[in.addr] {
				seen[in.addr] = true
				work = append(work, in.addr)
			}
		}
	}
	return true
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

// linkAll finds where the dispatches lead. The path to a table's base may go through other tables, so the constants
// are taken on trust here, from the paths that are known so far, and are proved again afterwards.
func (p *paths) linkAll() {
	waiting := slices.DeleteFunc(slices.Clone(p.newFlow.dispatches), func(d *dispatch) bool { return d.class != nil })
	for count := 0; count != len(waiting); {
		count = len(waiting)
		clear(p.unset)
		waiting = slices.DeleteFunc(waiting, func(d *dispatch) bool { return p.hasFailed(d) || p.link(d) })
	}
	clear(p.constants)
	clear(p.unset)
}

// trace reads a dispatch's instructions, its bound and its path to the jump.
func (p *paths) trace(d *dispatch) error {
	const maxPath = 1024
	if !readsTable(d.old) {
		return violation(BadTable, d.start.addr, "its origin reads no table")
	}
	in, ok := d.start, true
	for ok && in.span == d.start.span {
		d.recoded = append(d.recoded, in.instruction)
		d.jump = in.addr
		in, ok = p.newAt(in.end(), in.span)
	}
	for steps := 0; d.old.Op != isa.JumpMem; steps++ {
		if end, isCounter := p.countdownEnd(&in); ok && isCounter && steps < maxPath {
			in, ok = p.newAt(end, in.span)
			continue
		}
		goesStraight := in.Flow == isa.Next || in.Flow == isa.Jump || in.Flow == isa.IndirectJump
		if !ok || steps == maxPath || !goesStraight || replacesCall(in.kind) {
			return violation(BadTable, d.start.addr, "its load does not lead straight to a jump")
		}
		if !in.inserted() {
			d.path = append(d.path, in)
			d.jump = in.addr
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
	d.baseGuard, _ = p.baseGuardOf(d) // the ways through tables are not known yet
	d.entries = p.bound(d)
	if d.entries > maxEntries {
		return violation(BadTable, d.start.addr, "nothing keeps its index within the table")
	}
	return nil
}

// bound returns a number that the index is below, by a guard or else by the original's own instructions.
func (p *paths) bound(d *dispatch) uint64 {
	if g := d.baseGuard; g != nil && g.end == d.start.addr {
		return p.indexCount(g.start, d.old.Mem)
	}
	// A transfer passes whatever looks like a guard, so it must be a right one even if the index needs none.
	if branch, ok := p.previous(d.start.addr); ok && branch.inserted() && branch.Flow == isa.Branch {
		if compare, ok := p.previous(branch.addr); ok && p.isGuard(&compare) {
			return cmp.Or(p.guardBound(d, &compare, &branch), maxEntries+1)
		}
	}
	return p.indexCount(d.start.addr, d.old.Mem)
}

// widenBounds reports whether the paths through the linked tables bring some dispatch more indexes than it has.
func (p *paths) widenBounds() (widened bool) {
	for _, d := range p.newFlow.dispatches {
		if d.guarded || p.hasFailed(d) {
			continue
		}
		if entries := p.bound(d); entries > d.entries && entries <= maxEntries {
			d.entries, d.class = entries, nil
			widened = true
		}
	}
	return widened
}

// guardBound returns the number that the comparison before a guard's branch keeps the index below, or zero.
// It records where the branch goes.
func (p *paths) guardBound(d *dispatch, compare, branch *newInstruction) uint64 {
	limit := compare.Limit()
	testsIndex := limit.Reg == d.old.Mem.Index && limit.Bits >= d.old.Mem.Extension.Bits()
	isWhole := p.onlyFallsInto(branch.addr) && p.onlyFallsInto(d.start.addr)
	if !testsIndex || !isWhole || !p.rules.MayDispatch(compare.bytes) || !p.rules.IsGuardBranch(branch.Inst) {
		return 0
	}
	d.guarded, d.fallback = true, branch.target()
	return limit.Value
}

// link records where a dispatch leads. It reports false if that has to wait for the paths through other tables.
func (p *paths) link(d *dispatch) (done bool) {
	comp, proof := p.describe(d)
	switch proof {
	case pending:
		return false
	case refuted:
		p.blameDispatch(errUnprovedTable(d), d)
		return true
	}
	d.class = p.classes[comp]
	if d.class == nil {
		d.class = p.newClass(&comp)
		p.classes[comp] = d.class
	}
	d.class.jumps = append(d.class.jumps, d.jump)
	return true
}

func (p *paths) newClass(comp *computation) *dispatchClass {
	class := &dispatchClass{computation: *comp}
	var both states
	for index := range comp.entries {
		if !p.compute(&both, comp, index) {
			return class
		}
		target := both.now.target.n
		if sources := p.tableSources[target]; len(sources) == 0 || sources[len(sources)-1] != class {
			p.tableSources[target] = append(sources, class)
		}
	}
	class.runs = true
	return class
}

func errUnprovedTable(d *dispatch) error {
	return violation(BadTable, d.start.addr, "its table's address or length is not proved")
}

// checkDispatch proves a dispatch, now that all the paths through the new code are known.
func (p *paths) checkDispatch(d *dispatch) error {
	at := d.start.addr
	comp, proof := p.describe(d)
	if proof == pending {
		// No path to it starts at an entry, so it never runs. A case beyond its table's mask is such a place.
		return nil
	}
	last := d.recoded[len(d.recoded)-1].Operation().Op
	jumps := last == isa.JumpMem || last == isa.JumpReg
	isLinked := d.class != nil && d.class.runs && d.class.computation == comp
	if proof != proved || !isLinked || p.bound(d) != d.entries || jumps != (d.old.Op == isa.JumpMem) {
		return errUnprovedTable(d)
	}
	if d.guarded && !p.fallsBack(d, d.fallback) {
		return violation(BadTable, at, "an index beyond its table does not go to the original")
	}
	if _, isWhole := p.baseGuardOf(d); !isWhole {
		return violation(BadTable, at, "some way to it passes by the test of its table")
	}
	if g := d.baseGuard; g != nil && (!p.fallsBack(d, g.fallback) || !p.mayCompareIn(d, g.comparand)) {
		return violation(BadTable, at, "another table than its own does not go to the original as it was")
	}
	setsFlags := func(in instruction) bool { return in.FlagEffects() != isa.FlagEffects{} }
	changesFlags := d.guarded || slices.ContainsFunc(d.recoded, setsFlags)
	if changesFlags && p.flagsLive(d.start.old, d.start.old) {
		return violation(BadTable, at, "it changes flags that are read later")
	}
	if !d.class.checked {
		d.class.checked = true
		d.class.verdict = p.checkEntries(&comp, at)
	}
	return d.class.verdict
}

// fallsBack reports whether a guard's branch leads to the original's load.
func (p *paths) fallsBack(d *dispatch, to uint64) bool {
	arrival, err := p.follow(transfer{kind: BadTable, from: d.start.addr, to: to, old: d.start.old})
	_, patched := slices.BinarySearch(p.patches, arrival)
	return err == nil && arrival == d.start.old && !patched
}

// checkEntries shows that each index leads to the same work in both files. at is the address to blame.
func (p *paths) checkEntries(comp *computation, at uint64) error {
	var both states
	old, now := &both.old, &both.now
	restore := func(in *newInstruction) bool {
		op := in.Operation()
		return old.known.Has(op.Dst) && p.setRegister(now, &in.instruction, &op)
	}
	for index := range comp.entries {
		p.compute(&both, comp, index) // newClass has seen that it runs
		t := transfer{kind: BadTable, from: at, to: now.target.n, old: old.target.n, isIndirect: true, restore: restore}
		if _, err := p.follow(t); err != nil {
			return err
		}
		for r := range eachRegister(both.differences()) {
			isSpare := comp.spare.Has(r) && !p.isReadInRun(old.target.n, r)
			if !isSpare && !p.isDead(registerAt{old.target.n, r}) {
				return violation(BadTable, at, "it changes a register that may be read later")
			}
		}
	}
	return nil
}
