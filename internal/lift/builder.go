package lift

import (
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// builder makes the graph of one function after another, and reuses its slices.
// Its blocks and links cover all the code; export keeps what is reached.
type builder struct {
	*Program
	purpose  Purpose
	function *Function
	instrs   []instr
	indexes  []int32 // for each byte of the parts, the instruction that starts there, or -1
	entries  []int32 // instructions
	sites    []PadSite
	operands []uint64                   // ascending; see refersTo
	frames   map[*unwind.FDE][]frameRow // see frameAt
	goRows   gotables.Rows              // the frame sizes

	blocks []block
	links  []link
	order  []int32 // the reached blocks
	solver liveSolver

	dispatches   []dispatch
	tables       []table
	tableIndexes map[tableKey]int32
	calleeCounts map[[2]uint64]uint64 // by a table's address and origin, for all functions
	rejected     map[int32]bool       // loads whose proof failed
	labels       judgement            // what formsLabels found for the present links
	flags        *flagWalker
	calleeFates  map[uint64]flagFate
}

func (p *Program) newBuilder(purpose Purpose) *builder {
	return &builder{
		Program: p, purpose: purpose,
		tableIndexes: map[tableKey]int32{}, calleeCounts: map[[2]uint64]uint64{},
		flags: p.newFlagWalker(), calleeFates: map[uint64]flagFate{},
	}
}

type instr struct {
	isa.Inst
	addr   uint64
	target uint64 // of a direct or bound transfer
	block  int32
	// flow is the instruction's, with a bound jump as Jump, and a call that never returns as Trap.
	flow             isa.Flow
	leader, endsPart bool
	resolved         bool // an indirect jump, by a dispatch in its own block
}

func (in *instr) end() uint64  { return in.addr + uint64(in.Len) }
func (in *instr) isCall() bool { return in.Flow.IsCall() }

type block struct {
	first, end     int32 // instructions; none in a table's block
	links, linkEnd int32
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

func (b *builder) decode(f *Function) error {
	b.function, b.rejected, b.frames = f, nil, nil
	b.instrs, b.indexes, b.sites = b.instrs[:0], b.indexes[:0], b.sites[:0]
	b.operands = b.operands[:0]
	b.clearDispatches()
	for _, index := range f.parts {
		b.decodePart(&b.parts[index])
	}
	if f.Go != nil {
		b.cutGoFrames()
	}
	b.entries = append(b.entries[:0], 0)
	for _, addr := range f.entrances {
		b.entries = append(b.entries, b.at(addr))
	}
	for _, entry := range b.entries {
		b.instrs[entry].leader = true
	}
	for i := range b.instrs {
		in := &b.instrs[i]
		if in.flow.IsDirectBranch() {
			b.lead(b.at(in.target))
		}
		if in.endsPart || in.flow.IsDirectBranch() || !in.flow.Continues() {
			b.lead(int32(i + 1))
		}
	}
	return b.readLandingPads()
}

func (b *builder) decodePart(pt *part) {
	code, base := b.Image.From(pt.start), len(b.indexes)
	b.indexes = slices.Grow(b.indexes, int(pt.end-pt.start))[:base+int(pt.end-pt.start)]
	indexes := b.indexes[base:]
	for i := range indexes {
		indexes[i] = -1
	}
	for addr := pt.start; addr < pt.end; {
		indexes[addr-pt.start] = int32(len(b.instrs))
		b.instrs = append(b.instrs, instr{addr: addr})
		in := &b.instrs[len(b.instrs)-1]
		in.Decode(b.Arch, code[addr-pt.start:])
		if in.flow = in.Flow; in.flow != isa.Next {
			b.resolve(in)
		}
		addr = in.end()
		in.endsPart = addr == pt.end
	}
}

func (b *builder) resolve(in *instr) {
	if in.Flow.Direct() {
		in.target = in.Target(in.addr)
	} else if in.Flow == isa.IndirectCall || in.Flow == isa.IndirectJump {
		if target, ok := b.Bound(&in.Inst, in.addr); ok {
			if in.target = target; in.Flow == isa.IndirectJump {
				in.flow = isa.Jump
			}
		}
	}
	if in.isCall() && (in.target != 0 && !b.Returns(in.target) || in.PCRelative() && neverReturns(b.Image.ImportIn(in.Target(in.addr)))) {
		in.flow = isa.Trap
	}
}

func (b *builder) readLandingPads() error {
	for _, index := range b.function.parts {
		fde := b.parts[index].fde
		if fde == nil || fde.LSDA == 0 {
			continue
		}
		table, err := b.Frames.LSDA(fde)
		if err != nil {
			return fmt.Errorf("the function at %#x has %w", fde.Start, err)
		}
		for _, site := range table.Sites {
			if site.Pad != 0 {
				b.lead(b.at(site.Pad))
				b.sites = append(b.sites, PadSite{site.Start, site.End, site.Pad})
			}
		}
	}
	return nil
}

// at returns the instruction that starts at addr, or -1 if the function has none there.
func (b *builder) at(addr uint64) int32 {
	if pt := b.partOf(b.function, addr); pt != nil {
		return b.indexes[pt.offset+addr-pt.start]
	}
	return -1
}

func (b *builder) lead(i int32) {
	if i >= 0 && int(i) < len(b.instrs) {
		b.instrs[i].leader = true
	}
}

func (b *builder) isFiller(in *instr) bool { return in.IsNop() && !b.IsProbe(in.addr) }

// connect divides the instructions into blocks, links them by what is known so far, and finds those that are reached.
func (b *builder) connect() {
	b.blocks, b.links, b.labels = b.blocks[:0], b.links[:0], unjudged
	for i := range b.instrs {
		if b.instrs[i].leader {
			b.blocks = append(b.blocks, block{first: int32(i)})
		}
		b.instrs[i].block, b.instrs[i].resolved = int32(len(b.blocks)-1), false
		b.blocks[len(b.blocks)-1].end = int32(i + 1)
	}
	b.markResolvedJumps()
	codeBlocks := int32(len(b.blocks))
	extra := b.extraLinks(codeBlocks)
	for i := range codeBlocks {
		bl := &b.blocks[i]
		bl.links = int32(len(b.links))
		b.linkEnding(&b.instrs[bl.end-1], bl.end)
		b.links = append(b.links, extra[i]...)
		bl.linkEnd = int32(len(b.links))
	}
	for _, t := range b.tables {
		first := int32(len(b.links))
		for _, target := range t.targets {
			b.links = append(b.links, b.linkTo(target, Case, 0))
		}
		b.blocks = append(b.blocks, block{links: first, linkEnd: int32(len(b.links))})
	}
	b.findReached()
}

// extraLinks returns by block the links that its last instruction alone does not show.
func (b *builder) extraLinks(firstTable int32) map[int32][]link {
	if len(b.sites)+len(b.dispatches) == 0 {
		return nil
	}
	extra, linked := map[int32][]link{}, map[[2]int32]bool{}
	add := func(from int32, l link) {
		if pair := [2]int32{from, l.to}; !linked[pair] {
			linked[pair] = true
			extra[from] = append(extra[from], l)
		}
	}
	for _, d := range b.dispatches {
		load, jump := &b.instrs[d.load], &b.instrs[d.jump]
		add(jump.block, link{b.tables[d.Table].addr, firstTable + d.Table, ToTable, 1})
		if d.Guarded {
			add(load.block, link{load.addr, Outside, OutOfRange, 0})
		}
	}
	for _, site := range b.sites {
		if b.at(site.Pad) < 0 {
			continue // it is another function's entrance
		}
		pad, last := &b.instrs[b.at(site.Pad)], int32(-1)
		for addr := site.Start; addr < site.End; addr++ {
			if i := b.covering(addr); i >= 0 && b.instrs[i].block != last {
				last = b.instrs[i].block
				add(last, link{pad.addr, pad.block, Land, 0})
				addr = b.instrs[b.blocks[last].end-1].end() - 1
			}
		}
	}
	return extra
}

// covering returns the instruction that holds the byte at addr, or -1.
func (b *builder) covering(addr uint64) int32 {
	for back := range b.Arch.MaxLen {
		if i := b.at(addr - back); i >= 0 {
			return i
		}
	}
	return -1
}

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
	i := b.at(addr)
	if i < 0 {
		return link{addr, Outside, kind, jumps}
	}
	for range maxHops {
		end := b.blocks[b.instrs[i].block].end
		j := i
		for j < end && b.isFiller(&b.instrs[j]) {
			j++
		}
		if j == end && !b.instrs[j-1].endsPart {
			i = j
			continue
		}
		if j == end || b.instrs[j].flow != isa.Jump || b.at(b.instrs[j].target) < 0 {
			break
		}
		i, jumps = b.at(b.instrs[j].target), jumps+1
	}
	return link{addr, b.instrs[i].block, kind, jumps}
}

func (b *builder) findReached() {
	b.order = b.order[:0]
	reach := func(i int32) {
		if i != Outside && !b.blocks[i].reached {
			b.blocks[i].reached, b.order = true, append(b.order, i)
		}
	}
	for _, entry := range b.entries {
		reach(b.instrs[entry].block)
	}
	for n := 0; n < len(b.order); n++ {
		for _, l := range b.out(&b.blocks[b.order[n]]) {
			reach(l.to)
		}
	}
}
