package lift

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// This file looks for code that takes a label for more than a name: that reads the bytes there, calculates with it, or
// orders something by it. It follows the address of a table of labels through registers, variables, calls and returns,
// and gives up if that goes anywhere else. It follows the labels in the same way, until they are stored in bytecode.

// role is what a value may be. A variable may have several.
type role uint8

const (
	tableRole  role = 1 << iota // an address in a table of labels
	labelRole                   // a label
	passedRole                  // a label that came as an argument; a general routine may hash it as a number
)

// holdings says which registers may have each role.
type holdings struct {
	tables, labels, passed isa.Regs
	unread                 isa.Regs // of those, the ones that nothing has used yet, as is so of arguments
	isCompared             bool     // the flags come from a comparison with a label
}

func (h *holdings) rolesOf(regs isa.Regs) (roles role) {
	for i, holders := range [...]isa.Regs{h.tables, h.labels, h.passed} {
		if holders&regs != 0 {
			roles |= 1 << i
		}
	}
	return roles
}

// set gives registers these roles and no others.
func (h *holdings) set(regs isa.Regs, roles role) {
	for i, holders := range [...]*isa.Regs{&h.tables, &h.labels, &h.passed} {
		*holders &^= regs
		if roles&(1<<i) != 0 {
			*holders |= regs
		}
	}
	h.unread = (h.unread | regs) & (h.tables | h.labels | h.passed)
}

// include adds other holdings, and reports whether there was anything new.
func (h *holdings) include(other holdings) bool {
	before := *h
	h.tables |= other.tables
	h.labels |= other.labels
	h.passed |= other.passed
	h.unread |= other.unread
	h.isCompared = h.isCompared || other.isCompared
	return *h != before
}

// variable is a word at a fixed address, or in the frame of a function.
type variable struct {
	frame *Function // nil at a fixed address
	base  isa.Reg
	addr  uint64
}

// labelFlow is what is known so far of where the labels of one function go.
type labelFlow struct {
	*threading
	tables    []labelTable
	isFormed  map[uint64]bool // the labels that instructions hold
	variables map[variable]role
	arguments map[*Function]holdings
	results   map[*Function]role
	graphs    map[*Function]*Graph
	named     map[uint64][]naming // by instruction, in the functions that have graphs
	work      []*Function
	isWaiting map[*Function]bool
	isMisused bool
}

// followLabels reports whether all the code that is seen to get a label only names a place with it.
func (t *threading) followLabels(labels []label, tables []labelTable) bool {
	const mostFunctions = 256
	if t.mentions == nil {
		t.mentions = t.findMentions()
	}
	flow := labelFlow{
		threading: t,
		tables:    tables,
		isFormed:  map[uint64]bool{},
		variables: map[variable]role{},
		arguments: map[*Function]holdings{},
		results:   map[*Function]role{},
		graphs:    map[*Function]*Graph{},
		named:     map[uint64][]naming{},
		isWaiting: map[*Function]bool{},
	}
	for _, l := range labels {
		flow.isFormed[l.addr] = flow.isFormed[l.addr] || l.slot == 0
	}
	for _, table := range tables {
		flow.visitUsers(min(table.base, table.start), table.end)
	}
	for _, r := range t.Image.Relocations {
		if addr, ok := t.Image.Pointee(r); ok && flow.inTable(addr) {
			flow.store(variable{addr: r.Addr}, tableRole)
		}
	}
	for ; len(flow.work) > 0 && !flow.isMisused; flow.work = flow.work[1:] {
		f := flow.work[0]
		delete(flow.isWaiting, f)
		g := flow.graphOf(f)
		if g == nil || len(flow.graphs) > mostFunctions {
			return false
		}
		flow.walk(g)
	}
	return !flow.isMisused
}

// graphOf returns nil for a function that cannot be followed.
func (l *labelFlow) graphOf(f *Function) *Graph {
	if l.graphs[f] == nil && f.Skip == Eligible {
		l.graphs[f], _ = l.build(f)
		l.noteNamings(f)
	}
	return l.graphs[f]
}

func (l *labelFlow) inTable(addr uint64) bool {
	next, _ := slices.BinarySearchFunc(l.tables, addr, func(t labelTable, addr uint64) int {
		if t.end <= addr {
			return -1
		}
		return 1
	})
	return next < len(l.tables) && addr >= min(l.tables[next].base, l.tables[next].start)
}

func (l *labelFlow) visit(f *Function) {
	if !l.isWaiting[f] {
		l.isWaiting[f] = true
		l.work = append(l.work, f)
	}
}

func (l *labelFlow) visitUsers(start, end uint64) {
	for _, m := range l.mentions.of(start, end) {
		l.visit(&l.Functions[m.function])
	}
}

func (l *labelFlow) misusedIf(isMisuse bool) { l.isMisused = l.isMisused || isMisuse }

// isExported reports whether other modules can name addr.
func (l *labelFlow) isExported(addr uint64) bool {
	return slices.ContainsFunc(l.Image.DynSymbols, func(s elfimage.Symbol) bool {
		return s.Defined() && addr-s.Value < max(s.Size, 1)
	})
}

// walk passes through a function until its holdings are settled.
func (l *labelFlow) walk(g *Graph) {
	atStart := make([]holdings, len(g.Blocks))
	atStart[0] = l.arguments[g.Function]
	var atLabels holdings
	work := make([]int32, len(g.Blocks))
	for i := range work {
		work[i] = int32(i)
	}
	reach := func(block int32, h holdings) {
		if atStart[block].include(h) {
			work = append(work, block)
		}
	}
	for ; len(work) > 0 && !l.isMisused; work = work[1:] {
		h := atStart[work[0]]
		for addr, in := range l.Instructions(&g.Blocks[work[0]]) {
			l.step(g, &h, addr, in)
		}
		first, end := g.Out(work[0])
		for _, e := range g.Edges[first:end] {
			switch {
			case e.To != Outside:
				reach(e.To, h)
			case e.Kind == Taken && l.FunctionAt(e.Addr) != g.Function:
				l.giveBack(g.Function, l.call(h, e.Addr))
			case e.Kind == Unresolved && atLabels.include(h):
				for _, entry := range g.Edges[1:max(g.Blocks[0].FirstEdge, 1)] {
					reach(entry.To, h)
				}
			}
		}
	}
}

// step applies an instruction to the holdings.
func (l *labelFlow) step(g *Graph, h *holdings, addr uint64, in *decode.Inst) {
	op, effects := in.Operation(), in.Effects()
	if access, isPlain := in.Access(); isPlain {
		l.loadOrStore(g, h, addr, &access)
		h.unread &^= effects.Reads &^ effects.Writes
		return
	}
	fromMemory, addressRegs := l.operand(g, h, addr, in)
	switch {
	case in.Flow.IsCall():
		callee, _ := l.destination(in, addr)
		if l.inLinkageTable(callee) && !l.Returns(callee) { // as __stack_chk_fail, for which the result is no argument
			h.unread &^= l.Arch.Result.Set()
		}
		result := l.call(*h, callee)
		h.set(l.Arch.CallerSaved, 0)
		h.set(l.Arch.Result.Set(), result)
		h.isCompared = false
		return
	case in.Flow == isa.Return:
		l.giveBack(g.Function, h.rolesOf(l.Arch.Result.Set()))
	case in.Flow == isa.IndirectJump:
		h.set(op.Src.Set(), 0)
	case op.Op == isa.LoadAddress && l.formsLabel(addr, in):
		h.set(op.Dst.Set(), labelRole)
	case op.Op == isa.LeaveFrame:
		h.set(l.Arch.FramePointer.Set(), 0)
	case op.Op == isa.Load64:
		h.set(op.Dst.Set(), fromMemory)
	case op.Op == isa.Move:
		h.set(op.Dst.Set(), h.rolesOf(op.Src.Set()))
	case op.Op == isa.Store64:
		roles := h.rolesOf(op.Src.Set())
		if v, isVariable := l.variableOf(g, addr, in); isVariable {
			l.store(v, roles)
		} else {
			l.misusedIf(roles&tableRole != 0)
		}
	default:
		l.compute(h, in, h.rolesOf(effects.Reads&^addressRegs)|fromMemory)
	}
	h.unread &^= effects.Reads &^ effects.Writes
}

// formsLabel reports whether an instruction that forms an address may form a label.
func (l *labelFlow) formsLabel(addr uint64, in *decode.Inst) bool {
	isLabel := func(n naming) bool { return l.isFormed[n.Target] }
	isWhole := in.PCRelative() && in.Ref.Kind != isa.Page21
	return isWhole && l.isFormed[in.Target(addr)] || slices.ContainsFunc(l.named[addr], isLabel)
}

// operand returns the roles of the value that an instruction's memory operand gives, and the registers that only
// serve to find it.
func (l *labelFlow) operand(g *Graph, h *holdings, addr uint64, in *decode.Inst) (roles role, addressRegs isa.Regs) {
	mem, hasMemory := in.Memory()
	if !hasMemory {
		return 0, 0
	}
	if l.Arch.HasPages {
		return l.pagedOperand(g, h, addr, in)
	}
	v, isVariable := l.variableOf(g, addr, in)
	namesTable := in.PCRelative() && l.inTable(v.addr)
	if in.Has(isa.OnlyFormsAddress) {
		l.misusedIf(isVariable && l.variables[v]&tableRole != 0)
		if namesTable {
			return tableRole, 0
		}
		return 0, 0
	}
	addressRegs = mem.Base.Set() | mem.Index.Set()
	l.misusedIf(addressRegs&(h.labels|h.passed) != 0)
	// A loop that copies a table may find the other array as the table's address plus a distance from it.
	if namesTable || h.tables.Has(mem.Base) != h.tables.Has(mem.Index) {
		// A load into a vector register is the last that is seen of a label, which is too early.
		isStore := in.Operation().Op == isa.Store64
		l.misusedIf(in.Flow == isa.Next && in.Effects().Writes == 0 && !in.Has(isa.Compares) && !isStore)
		return labelRole, addressRegs
	}
	if isVariable {
		roles = l.variables[v]
	}
	return roles, addressRegs
}

// variableOf returns the variable that an instruction names, if it names one.
func (l *labelFlow) variableOf(g *Graph, addr uint64, in *decode.Inst) (v variable, ok bool) {
	if in.PCRelative() {
		return variable{addr: in.Target(addr)}, true
	}
	mem, _ := in.Memory()
	inFrame := mem.Base == l.Arch.StackPointer || mem.Base == l.Arch.FramePointer && l.hasFramePointer(g.Function)
	return variable{g.Function, mem.Base, uint64(mem.Disp)}, inFrame && mem.Index == isa.NoReg
}

func (l *labelFlow) hasFramePointer(f *Function) bool {
	rows := l.frameRows(l.parts[f.parts[0]].fde)
	return slices.ContainsFunc(rows, func(r frameRow) bool { return r.cfa.Register == l.Arch.CFI.FramePointer })
}

// compute applies an instruction that does more than move a word, given the roles of its operands.
func (l *labelFlow) compute(h *holdings, in *decode.Inst, operands role) {
	effects, setsFlags := in.Effects(), in.FlagEffects().Writes != 0
	l.misusedIf(h.isCompared && in.Has(isa.TestsOrder))
	if setsFlags {
		h.isCompared = operands&labelRole != 0 && in.Has(isa.Compares)
	}
	l.misusedIf(operands&labelRole != 0 && in.Has(isa.Calculates))
	written := effects.Writes &^ l.Arch.StackPointer.Set()
	isTest := setsFlags || in.Flow == isa.Branch
	l.misusedIf(operands&tableRole != 0 && written == 0 && !isTest) // it is pushed, or put in a vector
	if in.Has(isa.Calculates) || setsFlags {
		operands &= tableRole
	}
	// Where logic sets no flags, this tells a hash from a move.
	if mixes := effects.Reads&(effects.Reads-1) != 0 && in.FlagEffects().Reads == 0; mixes && l.Arch.HasPages {
		operands &^= passedRole
	}
	h.set(written, operands)
}

func (l *labelFlow) store(v variable, roles role) {
	if roles&^l.variables[v] == 0 {
		return
	}
	l.variables[v] |= roles
	if v.frame != nil {
		l.visit(v.frame)
		return
	}
	l.misusedIf(roles&tableRole != 0 && l.isExported(v.addr))
	l.visitUsers(v.addr, v.addr+1)
}

// call passes the arguments to the code at target, which is zero if it is not known, and returns the result's roles.
func (l *labelFlow) call(h holdings, target uint64) role {
	arguments := h.unread & l.Arch.Arguments
	labels := arguments & (h.labels | h.passed)
	passed := holdings{tables: arguments & h.tables, passed: labels, unread: arguments}
	callee := l.FunctionAt(target)
	if callee == nil || callee.Addr != target || l.inLinkageTable(target) {
		l.misusedIf(arguments != 0)
		return 0
	}
	l.misusedIf(labels&(labels-1) != 0) // two of them are the bounds of a range
	known := l.arguments[callee]
	if known.include(passed) {
		l.arguments[callee] = known
		l.visit(callee)
	}
	return l.results[callee]
}

// giveBack notes what a function returns.
func (l *labelFlow) giveBack(f *Function, roles role) {
	if roles&^l.results[f] == 0 {
		return
	}
	l.results[f] |= roles
	l.misusedIf(roles&tableRole != 0 && l.isExported(f.Addr))
	l.visitUsers(f.Addr, f.Addr+1)
}
