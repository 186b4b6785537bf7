package dwarfcheck

import (
	"cmp"
	"slices"
	"sort"
)

type addressRange struct{ start, end uint64 }

func (r addressRange) holds(addr uint64) bool { return r.start <= addr && addr < r.end }

// A rangeIndex finds values by address. Ranges may overlap, as those of folded functions do.
type rangeIndex[T comparable] []indexed[T]

type indexed[T comparable] struct {
	addressRange
	value T
	reach uint64 // the highest end of this range and those before it
}

func (x *rangeIndex[T]) add(r addressRange, value T) {
	*x = append(*x, indexed[T]{addressRange: r, value: value})
}

// finish must come between the last add and the first at.
func (x rangeIndex[T]) finish() {
	slices.SortStableFunc(x, func(a, b indexed[T]) int { return cmp.Compare(a.start, b.start) })
	var reach uint64
	for i := range x {
		reach = max(reach, x[i].end)
		x[i].reach = reach
	}
}

func (x rangeIndex[T]) at(addr uint64) (values []T) {
	after := sort.Search(len(x), func(i int) bool { return x[i].start > addr })
	for i := after - 1; i >= 0 && x[i].reach > addr; i-- {
		if x[i].holds(addr) && !slices.Contains(values, x[i].value) {
			values = append(values, x[i].value)
		}
	}
	return values
}
