package emit

import "github.com/temper-opt/temper/internal/rewrite/plan"

// maxPasses bounds relaxation. Compiled code settles in a few passes, but in a row of branches that only just reach,
// one may grow in each. After that many, all the others grow at once, which costs only their bytes.
const maxPasses = 32

// relax gives every item its offset and size. Branches start short, and grow until all of them reach.
func (a *Assembler) relax() {
	for i := range a.items {
		if it := &a.items[i]; it.kind == branch {
			a.setForm(it, a.localTarget(it) == nil && !a.leavesInShortForm(it))
		}
	}
	for pass := 1; ; pass++ {
		if a.schedule.FitsLines {
			a.fitLines()
		}
		a.assignOffsets()
		if !a.growBranches(pass == maxPasses) {
			return
		}
	}
}

func (a *Assembler) setForm(it *item, long bool) {
	it.form.Long = long
	it.size = a.target.BranchLen(it.form)
}

// localTarget returns the item that a branch goes to, if that is in the same fragment.
func (a *Assembler) localTarget(it *item) *item {
	if it.to == plan.NoLabel {
		return nil
	}
	if to := &a.items[a.labels[it.to]]; to.area == it.area {
		return to
	}
	return nil
}

func (a *Assembler) assignOffsets() {
	var offsets [plan.Areas]int32
	phases, gaps := [plan.Areas]int32{plan.HotArea: a.phase}, len(a.gaps)
	for i := range a.items {
		it := &a.items[i]
		offset := offsets[it.area]
		phase := phaseAfter(phases[it.area], offset)
		switch it.kind {
		case gap:
			gaps--
			it.size = int32(a.gaps[gaps][phase])
		case branchPadding:
			it.size = a.branchPaddingSize(phase, a.items[i+1:][:it.kept])
		}
		it.span.New = uint32(offset)
		offsets[it.area] += it.size
	}
}

// growBranches makes long the short branches that do not reach, or all of them. It reports whether there were any.
func (a *Assembler) growBranches(all bool) (grown bool) {
	for i := range a.items {
		it := &a.items[i]
		if it.kind != branch || it.form.Long || a.localTarget(it) == nil {
			continue
		}
		if all || !a.target.Reaches(it.form, a.localTarget(it).offset()-it.offset()) {
			a.setForm(it, true)
			grown = true
		}
	}
	return grown
}

// branchPaddingSize returns the padding at an offset with which the kept items neither cross nor touch a window's end.
func (a *Assembler) branchPaddingSize(offset int32, kept []item) int32 {
	window := a.padding.Window
	end := offset & (window - 1)
	for i := range kept {
		end += kept[i].size
	}
	if end < window {
		return 0
	}
	return -offset & (window - 1)
}
