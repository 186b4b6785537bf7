package verify

import (
	"cmp"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// registerAt names a register just before an instruction.
type registerAt struct {
	addr uint64
	reg  isa.Reg
}

// paths answers questions about all the paths through the new code.
type paths struct {
	*checker
	classes      map[computation]*dispatchClass
	tableSources map[uint64][]*dispatchClass // for each target, the dispatches whose private tables have it
	padSources   map[uint64][]padRange
	constants    map[searchNode]value
	unset        map[searchNode]bool // no known path to these sets the register
	dead         map[registerAt]bool // in the original
	oldTables    map[*function]*unwind.LSDA
	failed       map[*function]bool
}

func (c *checker) newPaths() *paths {
	slices.SortFunc(c.newFlow.edges, func(a, b edge) int { return cmp.Compare(a.to, b.to) })
	p := &paths{
		checker:      c,
		classes:      map[computation]*dispatchClass{},
		tableSources: map[uint64][]*dispatchClass{},
		padSources:   map[uint64][]padRange{},
		constants:    map[searchNode]value{},
		unset:        map[searchNode]bool{},
		dead:         map[registerAt]bool{},
		oldTables:    map[*function]*unwind.LSDA{},
		failed:       map[*function]bool{},
	}
	for _, r := range c.newFlow.pads {
		p.padSources[r.pad] = append(p.padSources[r.pad], r)
	}
	return p
}

// previous returns the instruction that runs into the one at addr.
func (p *paths) previous(addr uint64) (in newInstruction, ok bool) {
	for back := uint64(1); back <= p.arch.MaxLen; back++ {
		if p.readNew(&in, addr-back, 0) {
			return in, in.end() == addr && (in.Flow.Continues() || in.Flow == isa.Trap)
		}
	}
	return in, false
}

// edgesTo returns the direct branches that lead to addr.
func (p *paths) edgesTo(addr uint64) []edge {
	edges := p.newFlow.edges
	from := edges[sort.Search(len(edges), func(i int) bool { return uint64(edges[i].to) >= addr }):]
	if len(from) == 0 || uint64(from[0].to) != addr {
		return nil
	}
	return from[:sort.Search(len(from), func(i int) bool { return uint64(from[i].to) > addr })]
}

// onlyFallsInto reports whether the instruction before is the only way to addr.
func (p *paths) onlyFallsInto(addr uint64) bool {
	return !p.entered.has(addr) && len(p.padSources[addr])+len(p.tableSources[addr])+len(p.edgesTo(addr)) == 0
}
