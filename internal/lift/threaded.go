package lift

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// A threaded interpreter stores the addresses of its labels in its bytecode, and jumps to whatever it finds there.
// To keep it in its copy, the words that first hold the labels are aimed at the copy, and each label becomes an entry.
//
// The labels then lie in another order and at other distances. So a function counts as threaded only if its labels
// seem to be no more than names: stored, compared for equality and jumped to.
//
// Where an address takes two instructions, a private table costs several more at each dispatch, and re-aimed labels
// cost none. So there an interpreter that only indexes its table of labels is treated as threaded too, if it can be.

// IsThreaded reports whether the function's unresolved jumps lead to entries of its own copy.
func (f *Function) IsThreaded() bool { return len(f.labels) > 0 }

// threading judges one function after another.
type threading struct {
	*builder
	mentions mentions // nil until a function needs them
}

func (p *Program) newThreading() *threading { return &threading{builder: p.newBuilder(ForLayout)} }

// adopt makes a function with labels a threaded one, if that is safe, and reports whether it did.
func (t *threading) adopt(f *Function, labels []label) bool {
	isReaimable := func(l label) bool { return l.slot != 0 && !t.frozen.has(l.addr) }
	if f.Unsplittable || !t.knowsAllHolders() || !slices.ContainsFunc(labels, isReaimable) {
		return false
	}
	g, err := t.build(f)
	if err != nil {
		return false
	}
	labels = t.withoutOrigins(labels)
	tables := t.labelTables(labels)
	keptCalls, ok := t.callsBefore(labels)
	if !ok || slices.ContainsFunc(labels, t.marksPlace) || slices.ContainsFunc(tables, t.marksEnds) {
		return false
	}
	// A handler that stays in the original costs more than the private table that it would replace.
	staysOld := func(l label) bool { return l.slot != 0 && !isReaimable(l) }
	if t.Arch.HasPages && hasPrivateCopy(g, tables) && (len(keptCalls) > 0 || slices.ContainsFunc(labels, staysOld)) {
		return false
	}

	f.keptCalls, f.labels = keptCalls, entriesAt(labels, keptCalls)
	if !t.keepsToLabels(f, tables) || !t.followLabels(labels, tables) {
		f.keptCalls, f.labels = nil, nil
		return false
	}
	for _, call := range keptCalls {
		t.frozen.add(call + uint64(t.instLen(call)))
	}
	for _, addr := range f.labels {
		if !t.frozen.has(addr) {
			t.reaimable.add(addr)
		}
	}
	return true
}

// withoutOrigins leaves out the labels that the function forms for its switches to count from, as it does with pages.
func (t *threading) withoutOrigins(labels []label) []label {
	isOrigin := map[uint64]bool{}
	for _, table := range t.tables {
		isOrigin[table.origin] = t.Arch.HasPages
	}
	return slices.DeleteFunc(slices.Clone(labels), func(l label) bool { return l.slot == 0 && isOrigin[l.addr] })
}

func (p *Program) instLen(addr uint64) uint8 {
	var in decode.Inst
	in.Decode(p.Arch, p.Image.From(addr))
	return in.Len
}

// entriesAt returns the distinct addresses of the labels, ascending, but for those whose instruction is not copied.
func entriesAt(labels []label, keptCalls []uint64) (addrs []uint64) {
	for _, l := range labels {
		if _, isKept := slices.BinarySearch(keptCalls, l.addr); !isKept {
			addrs = append(addrs, l.addr)
		}
	}
	slices.Sort(addrs)
	return slices.Compact(addrs)
}

// labelTable is a row of words that hold labels.
type labelTable struct {
	base       uint64 // the address that the function forms, which may lie a little before the row
	start, end uint64
	labels     []uint64
}

// labelTables groups the labels in data. A new table starts wherever the program refers to a word.
func (t *threading) labelTables(labels []label) (tables []labelTable) {
	inData := slices.DeleteFunc(slices.Clone(labels), func(l label) bool { return l.slot == 0 })
	slices.SortFunc(inData, func(a, b label) int { return cmp.Compare(a.slot, b.slot) })
	for i, l := range inData {
		if i == 0 || l.table != inData[i-1].table || t.targets.has(l.slot) {
			tables = append(tables, labelTable{base: l.table, start: l.slot})
		}
		last := &tables[len(tables)-1]
		last.end = l.slot + pointerSize
		last.labels = append(last.labels, l.addr)
	}
	return tables
}

// callsBefore returns the calls that return to a label, ascending. A callee may compare its return address with that
// label, so such a call is left to the original. It reports false if one cannot be.
func (t *threading) callsBefore(labels []label) (calls []uint64, ok bool) {
	for _, l := range labels {
		index := t.instrAt(l.addr) - 1
		if index < 0 || !t.instrs[index].isCall() || t.instrs[index].end() != l.addr {
			continue
		}
		call := &t.instrs[index]
		if l.slot != 0 && !call.flow.Continues() {
			continue // the next handler merely follows it
		}
		isPad := slices.ContainsFunc(t.sites, func(s PadSite) bool { return s.Pad == call.addr })
		// The jump that stands for the call takes the unwind row of the instruction before.
		startsRow := t.startsFrameRow(call.addr)
		if isPad || startsRow || slices.Contains(t.function.entrances, call.addr) {
			return nil, false
		}
		calls = append(calls, call.addr)
	}
	slices.Sort(calls)
	return slices.Compact(calls), true
}

func (b *builder) startsFrameRow(addr uint64) bool {
	rows := b.frameRows(b.parts[b.findPart(addr)].fde)
	byAddress := func(r frameRow, addr uint64) int { return cmp.Compare(r.addr, addr) }
	_, found := slices.BinarySearchFunc(rows, addr, byAddress)
	return found
}

// marksPlace reports whether the code forms a label that it also runs into, as it would to compare it with a pc.
func (t *threading) marksPlace(l label) bool {
	before := t.runsInto(l.addr)
	return l.slot == 0 && before != nil && (!before.isCall() || before.end() != l.addr)
}

// marksEnds reports whether the code runs into many of a table's labels. An interpreter that joins copies of its
// handlers needs such a label at the end of each, while in others only the odd handler falls into the next.
func (t *threading) marksEnds(table labelTable) bool {
	const fewerThanOneIn = 4
	labels := slices.Compact(slices.Sorted(slices.Values(table.labels)))
	ends := 0
	for _, addr := range labels {
		if t.runsInto(addr) != nil {
			ends++
		}
	}
	return ends*fewerThanOneIn >= len(labels)
}

// keepsToLabels reports whether the jumps of a function, whose labels are now entries, go to those as they are.
func (t *threading) keepsToLabels(f *Function, tables []labelTable) bool {
	g, err := t.build(f)
	// Labels that a private table stands for keep their addresses, so nothing would be gained.
	return err == nil && !t.computesTargets(g) && !hasPrivateCopy(g, tables)
}

// hasPrivateCopy reports whether a private table stands for any of some tables.
func hasPrivateCopy(g *Graph, tables []labelTable) bool {
	return slices.ContainsFunc(g.Tables, func(private Table) bool {
		return slices.ContainsFunc(tables, func(t labelTable) bool { return private.Addr == t.base })
	})
}

// computesTargets reports whether an unresolved jump may take its target from anything but a word of memory.
// An interpreter that adds an offset to a label depends on the distances between them.
func (p *Program) computesTargets(g *Graph) bool {
	const all = ^isa.Regs(0)
	computed := make([]isa.Regs, len(g.Blocks)) // at each block's start, the registers that may hold no loaded word
	var work []int32
	reach := func(e Edge, regs isa.Regs) {
		if e.Kind != Fall && e.Kind != Taken {
			regs = all
		}
		if e.To != Outside && regs&^computed[e.To] != 0 {
			computed[e.To] |= regs
			work = append(work, e.To)
		}
	}
	for _, e := range g.Edges[:g.Blocks[0].FirstEdge] {
		reach(e, all)
	}
	for ; len(work) > 0; work = work[1:] {
		regs := computed[work[0]]
		var op isa.Operation
		for _, in := range p.Instructions(&g.Blocks[work[0]]) {
			op = in.Operation()
			if op.Op == isa.Move && !regs.Has(op.Src) {
				regs &^= op.Dst.Set()
			} else {
				regs = (regs | in.Effects().Writes) &^ in.LoadedWords()
			}
		}
		isLoaded := op.Op == isa.JumpMem || op.Op == isa.JumpReg && !regs.Has(op.Src)
		first, end := g.Out(work[0])
		for _, e := range g.Edges[first:end] {
			if e.Kind == Unresolved && !isLoaded {
				return true
			}
			reach(e, regs)
		}
	}
	return false
}

// enterAtLabels makes the labels of a threaded function entries, and its kept calls places outside it.
func (b *builder) enterAtLabels() {
	for _, addr := range b.function.labels {
		if _, isEntrance := slices.BinarySearch(b.function.entrances, addr); !isEntrance {
			b.entries = append(b.entries, b.instrAt(addr))
		}
	}
	for _, addr := range b.function.keptCalls {
		b.instrs[b.instrAt(addr)-1].endsPart = true
		pt := b.partOf(b.function, addr)
		b.indexes[pt.offset+addr-pt.start] = -1
	}
}
