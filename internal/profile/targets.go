package profile

import (
	"cmp"
	"iter"
	"slices"
)

// Target is a function of the same build that an indirect call or tail call went to.
type Target struct {
	Site uint64 // the address of the call or jump
	Addr uint64 // the function's old entry
	// Count is in the units of the blocks' counts, and never zero. A site's counts may add up to less than its block's,
	// since rare targets and those in other modules are left out.
	Count uint64
}

// SumTargets returns the sum of some lists in the form that a profile keeps: by site, then by address, each pair once.
func SumTargets(lists ...[]Target) []Target {
	all := slices.Concat(lists...)
	slices.SortFunc(all, func(a, b Target) int {
		return cmp.Or(cmp.Compare(a.Site, b.Site), cmp.Compare(a.Addr, b.Addr))
	})
	sum := all[:0]
	for _, t := range all {
		if last := len(sum) - 1; last >= 0 && sum[last].Site == t.Site && sum[last].Addr == t.Addr {
			sum[last].Count = Plus(sum[last].Count, t.Count)
		} else {
			sum = append(sum, t)
		}
	}
	return sum
}

// TargetsByBlock yields the index of each block that holds the site of some targets, with those targets.
func (f *Function) TargetsByBlock() iter.Seq2[int32, []Target] {
	bySite := func(t Target, addr uint64) int { return cmp.Compare(t.Site, addr) }
	return func(yield func(int32, []Target) bool) {
		for i := 0; i < len(f.Blocks) && len(f.Targets) > 0; i++ {
			b := &f.Blocks[i]
			first, _ := slices.BinarySearchFunc(f.Targets, b.Addr, bySite)
			count, _ := slices.BinarySearchFunc(f.Targets[first:], b.Addr+uint64(b.Size), bySite)
			if count > 0 && !yield(int32(i), f.Targets[first:first+count]) {
				return
			}
		}
	}
}
