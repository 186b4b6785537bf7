package locate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
)

// addOutline adds a function of BOLT's YAML as branches between its blocks. It reports false, and adds nothing,
// unless the blocks have offsets, and stand there with the lengths that the outline gives them.
// The function's indirect calls are added to indirectCalls.
func (o *Observations) addOutline(
	p *lift.Program, names *Names, outline *profile.Outline, indirectCalls map[Pair]uint64,
) bool {
	entry := names.Address(outline.Name)
	f := p.FunctionAt(entry)
	if f == nil {
		return false
	}
	starts := make(map[int32]uint64, len(outline.Blocks))
	for i := range outline.Blocks {
		b := &outline.Blocks[i]
		starts[b.ID] = findBlock(p, entry, b)
		if starts[b.ID] == Elsewhere {
			return false
		}
	}
	if !fitTellsBuildsApart(p.Arch) && !hasEdges(p, outline, starts) {
		return false
	}
	add(o.Branches, Pair{Elsewhere, entry}, outline.Entered)
	for _, b := range outline.Blocks {
		add(o.Samples, starts[b.ID], b.Samples)
		if b.ID != 0 {
			add(o.Branches, Pair{Elsewhere, starts[b.ID]}, b.Entered)
		}
		for _, e := range b.Successors {
			if to, listed := starts[e.To]; listed {
				add(o.Branches, Pair{exitTo(p, starts[b.ID], to), to}, e.Count)
			}
		}
		for _, call := range b.Calls {
			site := starts[b.ID] + uint64(call.Offset)
			o.addTailCall(p, site, call.Count)
			if p.IsInstruction(site) && IsIndirect(p, site) && call.Callee != "" {
				add(indirectCalls, Pair{site, names.Address(call.Callee)}, call.Count)
			}
		}
	}
	return true
}

// hasEdges reports whether the code can go from each block of an outline to its successors.
func hasEdges(p *lift.Program, outline *profile.Outline, starts map[int32]uint64) bool {
	for _, b := range outline.Blocks {
		for _, e := range b.Successors {
			to, listed := starts[e.To]
			if listed && judgeBranch(p, Pair{exitTo(p, starts[b.ID], to), to}) == against {
				return false
			}
		}
	}
	return true
}

// attributeEntries turns entries from Elsewhere into the calls that made them. An outline counts all its function's
// entries, so a call must not add to them.
func (o *Observations) attributeEntries(calls map[Pair]uint64) {
	bySite := func(a, b Pair) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) }
	for _, call := range slices.SortedFunc(maps.Keys(calls), bySite) {
		entry := Pair{Elsewhere, call.To}
		n := min(calls[call], o.Branches[entry])
		add(o.Branches, call, n)
		o.Branches[entry] -= n
		if o.Branches[entry] == 0 {
			delete(o.Branches, entry)
		}
	}
}

// exitTo returns the instruction by which BOLT's block at start goes to a successor.
func exitTo(p *lift.Program, start, to uint64) uint64 {
	for addr := start; ; {
		in := Decode(p, addr)
		next := addr + uint64(in.Len)
		switch {
		case next == to || in.Len == 0:
			return addr
		case in.Flow == isa.Branch && in.Target(addr) != to && IsJumpPair(p, addr):
			return next
		case in.EndsBlock():
			return addr
		}
		addr = next
	}
}

// addTailCall adds a call that is a jump, as those between a function and its cold part are to BOLT.
// One to another function ends Elsewhere, since that function's own outline counts its entries.
func (o *Observations) addTailCall(p *lift.Program, addr, n uint64) {
	if in := Decode(p, addr); p.IsInstruction(addr) && in.Flow.IsDirectBranch() {
		to := in.Target(addr)
		if f := p.FunctionAt(to); f != p.FunctionAt(addr) || to == f.Addr {
			to = Elsewhere
		}
		add(o.Branches, Pair{addr, to}, n)
	}
}

// findBlock tries each address that has the low 16 bits of the block's offset.
func findBlock(p *lift.Program, entry uint64, b *profile.OutlineBlock) uint64 {
	for addr := entry + uint64(b.Offset); b.Offset >= 0 && p.PartStart(addr) == entry; addr += 1 << 16 {
		if p.IsInstruction(addr) && runsStraight(p, addr, b.Instrs) {
			return addr
		}
	}
	return Elsewhere
}

// runsStraight reports whether the code at addr can be a block of that many instructions. BOLT counts up to two
// that are not in the file: a jump that it adds, and the branch before a conditional tail call.
func runsStraight(p *lift.Program, addr uint64, instrs uint32) bool {
	const added = 2
	left := int(instrs) - added
	for _, in := range p.Instructions(&lift.Block{Addr: addr, Len: uint32(len(p.Image.From(addr)))}) {
		left--
		if left <= 0 {
			break
		}
		if in.EndsBlock() {
			return false
		}
	}
	return true
}
