package symbolize

import (
	"cmp"
	"slices"
	"sort"
)

// DWARF is the debug information of one file. A unit is read when an address first falls in it.
type DWARF struct {
	main  *entries
	split splitFiles
	units intervals[*unit]
}

// ReadDWARF indexes the DWARF in an ELF file. supplement is the file to which dwz -m has moved a part of it, or nil.
// programs are the paths beside which the files of split DWARF may lie, if they are not where the compiler wrote them.
func ReadDWARF(file, supplement []byte, programs []string) (_ *DWARF, err error) {
	defer guard(&err)
	main, err := readEntries(file)
	if err != nil {
		return nil, err
	}
	if supplement != nil {
		main.supplement, err = readEntries(supplement)
		if err != nil {
			return nil, err
		}
	}
	d := &DWARF{main: main, split: splitFiles{programs, map[string]sections{}}}
	return d, d.indexUnits()
}

func (d *DWARF) indexUnits() error {
	roots, err := d.main.roots()
	if err != nil {
		return err
	}
	for _, root := range roots {
		ranges, err := d.main.Ranges(root)
		if err != nil {
			return err
		}
		d.units.add(ranges, &unit{entries: d.main, root: root})
	}
	d.units.sort()
	return nil
}

// Chain returns the locations of an address, from the innermost inlined call outwards. It is empty if the DWARF does
// not cover the address. symbol is that of the function, if it is known. A unit that is damaged or incomplete gives an
// error the first time, with what could be read.
func (d *DWARF) Chain(addr uint64, symbol string) (chain []Location, err error) {
	defer guard(&err)
	for u := range d.units.at(addr) {
		err = cmp.Or(err, u.readOnce(&d.split))
		chain = u.chain(addr, symbol)
		if len(chain) > 0 {
			break
		}
	}
	return chain, err
}

// intervals finds values by address. Their ranges may overlap.
type intervals[V *unit | *scope | []row] []interval[V]

type interval[V *unit | *scope | []row] struct {
	start, end uint64
	reach      uint64 // the highest end up to and including this one
	value      V
}

// add leaves out the ranges of code that the linker has discarded, which start at 0 or 1 and may keep their length.
func (list *intervals[V]) add(ranges [][2]uint64, value V) {
	for _, r := range ranges {
		if r[0] > 1 && r[0] < r[1] {
			*list = append(*list, interval[V]{start: r[0], end: r[1], value: value})
		}
	}
}

func (list intervals[V]) sort() {
	slices.SortStableFunc(list, func(a, b interval[V]) int { return cmp.Compare(a.start, b.start) })
	reach := uint64(0)
	for i := range list {
		reach = max(reach, list[i].end)
		list[i].reach = reach
	}
}

// at yields the values whose ranges hold an address. The list must be sorted.
func (list intervals[V]) at(addr uint64) func(yield func(V) bool) {
	return func(yield func(V) bool) {
		first := sort.Search(len(list), func(i int) bool { return list[i].reach > addr })
		for _, in := range list[first:] {
			if in.start > addr || addr < in.end && !yield(in.value) {
				return
			}
		}
	}
}
