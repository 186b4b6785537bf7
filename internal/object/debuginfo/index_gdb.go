package debuginfo

import (
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
)

// updateGDBIndex follows the appendix ".gdb_index section format" of gdb's manual. Its names lead to whole units, by
// their numbers, so only the units' places and addresses change.
func (a *assembly) updateGDBIndex(old []byte) ([]byte, error) {
	const units, types, addresses, symbols = 0, 1, 2, 3 // the tables, in the header's order
	header := wire.Reader{Data: old}
	version := header.Fixed(4)
	starts := make([]uint64, 5, 6)
	switch {
	case version == 9:
		starts = starts[:6]
	case version < 7 || version > 9:
		return nil, fmt.Errorf("its version, %d, is not known", version)
	}
	for i := range starts {
		starts[i] = header.Fixed(4)
	}
	if starts[units] < uint64(header.At) || !slices.IsSorted(starts) || starts[len(starts)-1] > uint64(len(old)) {
		return nil, errDamagedIndex()
	}
	if a.hasSplitTypes() {
		return nil, errSplitTypes()
	}
	out := slices.Clone(old[:starts[symbols]])
	table := func(which int) *wire.Reader { return &wire.Reader{Data: out[starts[which]:starts[which+1]]} }
	added, unitsFit := a.moveIndexedUnits(table(units))
	if !unitsFit || !a.moveIndexedTypes(table(types)) {
		return nil, errDamagedIndex()
	}
	for i := addresses + 1; i < len(starts); i++ {
		putFixed(out[4+4*i:], starts[i]+uint64(len(added)), 4)
	}
	return slices.Concat(out, added, old[starts[symbols]:]), nil
}

// moveIndexedUnits returns the entries that the table of addresses gains.
func (a *assembly) moveIndexedUnits(r *wire.Reader) (addresses []byte, ok bool) {
	for number := uint64(0); r.Left() > 0; number++ {
		place := r.Data[r.At:]
		p := a.partAt(r, r.Fixed(8))
		r.Fixed(8)
		if r.Failed() || a.work.spend(len(p.copies)) != nil {
			return nil, false
		}
		putFixed(place, p.at, 8)
		putFixed(place[8:], p.size, 8)
		for _, e := range p.copies {
			addresses = wire.AppendFixed(appendPair(addresses, e[0], e[1]), number, 4)
		}
	}
	return addresses, true
}

func (a *assembly) moveIndexedTypes(r *wire.Reader) (ok bool) {
	bySignature := map[uint64]*part{}
	for _, p := range slices.Concat(a.partsIn[infoSection], a.partsIn[typeSection]) {
		if p.old.isType() {
			bySignature[p.old.id] = p
		}
	}
	for r.Left() > 0 {
		place := r.Bytes(16)
		p := bySignature[r.Fixed(8)]
		if r.Failed() || p == nil {
			return false
		}
		putFixed(place, p.at, 8)
		putFixed(place[8:], p.offsets.moved(p.old.typeOffset), 8)
	}
	return true
}
