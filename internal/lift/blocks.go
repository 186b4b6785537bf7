package lift

import "github.com/temper-opt/temper/internal/isa"

// block is a block of the builder's graph. Those of the code come first, and then one for each table.
type block struct {
	first, end     int32 // instructions; none in a table's block
	links, linkEnd int32
	number         int32 // in the exported graph
	reached        bool
	live           liveSet // at its start
}

// link is an edge, or with the kind Land, the way from a block to a landing pad.
type link struct {
	addr  uint64
	to    int32
	kind  EdgeKind
	jumps uint8
}

func (b *builder) out(bl *block) []link { return b.links[bl.links:bl.linkEnd] }

// tableBlock returns the block that stands for a table.
func (b *builder) tableBlock(table int32) *block {
	return &b.blocks[len(b.blocks)-len(b.tables)+int(table)]
}

// connect divides the instructions into blocks, links them by what is known so far, and finds those that are reached.
func (b *builder) connect() {
	b.labels = unasked
	b.divide()
	b.markResolvedJumps()
	b.linkBlocks()
	b.findReached()
}

func (b *builder) divide() {
	b.blocks = b.blocks[:0]
	for i := range b.instrs {
		in := &b.instrs[i]
		if in.leader {
			b.blocks = append(b.blocks, block{first: int32(i)})
		}
		in.block = int32(len(b.blocks) - 1)
		in.endsDispatch, in.resolved = false, false
		b.blocks[in.block].end = int32(i + 1)
	}
}

// linkBlocks gives the blocks of code their links, and adds the blocks of the tables with theirs.
func (b *builder) linkBlocks() {
	b.links = b.links[:0]
	codeBlocks := int32(len(b.blocks))
	extra := b.extraLinks(codeBlocks)
	for i := range codeBlocks {
		bl := &b.blocks[i]
		bl.links = int32(len(b.links))
		b.linkEnding(&b.instrs[bl.end-1], bl.end)
		if extra != nil {
			b.links = append(b.links, extra[i]...)
		}
		bl.linkEnd = int32(len(b.links))
	}
	for _, t := range b.tables {
		first := int32(len(b.links))
		for _, target := range t.targets {
			b.links = append(b.links, b.linkTo(target, Case, 0))
		}
		b.blocks = append(b.blocks, block{links: first, linkEnd: int32(len(b.links))})
	}
}

// extraLinks returns by block the links that its last instruction alone does not show.
func (b *builder) extraLinks(firstTable int32) map[int32][]link {
	if len(b.sites)+len(b.dispatches) == 0 {
		return nil
	}
	extra := map[int32][]link{}
	linked := map[[2]int32]bool{}
	add := func(from int32, l link) {
		if pair := [2]int32{from, l.to}; !linked[pair] {
			linked[pair] = true
			extra[from] = append(extra[from], l)
		}
	}
	for _, d := range b.dispatches {
		load, jump := &b.instrs[d.load], &b.instrs[d.jump]
		add(jump.block, link{addr: b.tables[d.Table].addr, to: firstTable + d.Table, kind: ToTable, jumps: 1})
		if d.Guarded {
			add(load.block, link{addr: load.addr, to: Outside, kind: OutOfRange})
		}
	}
	for _, site := range b.sites {
		if b.instrAt(site.Pad) < 0 {
			continue // it is another function's entrance
		}
		pad := &b.instrs[b.instrAt(site.Pad)]
		last := int32(-1)
		for addr := site.Start; addr < site.End; addr++ {
			if i := b.instrCovering(addr); i >= 0 && b.instrs[i].block != last {
				last = b.instrs[i].block
				add(last, link{addr: pad.addr, to: pad.block, kind: Land})
				addr = b.instrs[b.blocks[last].end-1].end() - 1
			}
		}
	}
	return extra
}

// linkEnding adds the links of a block's last instruction.
func (b *builder) linkEnding(last *instr, next int32) {
	switch {
	case last.flow == isa.Trap, last.flow.Continues() && last.endsPart:
		b.links = append(b.links, link{addr: last.end(), to: Outside, kind: Fall})
	case last.flow.Continues():
		b.links = append(b.links, b.linkTo(b.instrs[next].addr, Fall, 0))
	}
	if last.flow.IsDirectBranch() {
		b.links = append(b.links, b.linkTo(last.target, Taken, 1))
	}
}

// linkTo returns a link to addr, which passes over blocks of nothing but padding and a jump within the function.
func (b *builder) linkTo(addr uint64, kind EdgeKind, jumps uint8) link {
	const maxHops = 8 // also ends the walk round an empty loop
	i := b.instrAt(addr)
	if i < 0 {
		return link{addr, Outside, kind, jumps}
	}
	for range maxHops {
		end := b.blocks[b.instrs[i].block].end
		j := i
		for j < end && b.isDroppable(&b.instrs[j]) {
			j++
		}
		if j == end && !b.instrs[j-1].endsPart {
			i = j
			continue
		}
		if j == end || b.instrs[j].flow != isa.Jump || b.instrAt(b.instrs[j].target) < 0 {
			break
		}
		i = b.instrAt(b.instrs[j].target)
		jumps++
	}
	return link{addr, b.instrs[i].block, kind, jumps}
}

func (b *builder) findReached() {
	b.reached = b.reached[:0]
	reach := func(i int32) {
		if i != Outside && !b.blocks[i].reached {
			b.blocks[i].reached = true
			b.reached = append(b.reached, i)
		}
	}
	for _, entry := range b.entries {
		reach(b.instrs[entry].block)
	}
	for n := 0; n < len(b.reached); n++ {
		for _, l := range b.out(&b.blocks[b.reached[n]]) {
			reach(l.to)
		}
	}
}
