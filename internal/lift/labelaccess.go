package lift

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// This file follows labels through memory where code names it by pages, and moves two registers at a time.

// noteNamings records the addresses that the instructions of a function may name.
func (l *labelFlow) noteNamings(f *Function) {
	if !l.Arch.HasPages {
		return
	}
	pairer := l.NewPairer()
	for _, index := range f.parts {
		pt := &l.parts[index]
		for _, n := range l.namings(pairer, pt) {
			l.noteNaming(n)
		}
		for addr, in := range l.Instructions(pt.asBlock()) {
			if in.PCRelative() && !l.FormsPage(in, addr) {
				l.noteNaming(naming{Partner: Partner{addr, in.Target(addr)}})
			}
		}
	}
}

func (l *labelFlow) noteNaming(n naming) {
	if !slices.Contains(l.named[n.Addr], n) {
		l.named[n.Addr] = append(l.named[n.Addr], n)
	}
}

// place is a word that an instruction may name.
type place struct {
	variable  variable
	isCertain bool // that it is a variable, and not a field of some other structure
	roles     role // that it may have
	inTable   bool
}

// placeOf returns what is known of the word that lies some bytes past an operand.
func (l *labelFlow) placeOf(g *Graph, addr uint64, m isa.Memory, offset uint64) (p place) {
	if m.Base == l.Arch.StackPointer || m.Base == l.Arch.FramePointer && l.hasFramePointer(g.Function) {
		v := variable{g.Function, m.Base, uint64(m.Disp) + offset}
		return place{variable: v, isCertain: m.Index == isa.NoReg, roles: l.variables[v]}
	}
	partners := 0
	for _, n := range l.named[addr] {
		v := variable{addr: n.Target + offset}
		p.roles |= l.variables[v]
		p.inTable = p.inTable || l.inTable(v.addr)
		if !n.isGuess {
			p.variable = v
			partners++
		}
	}
	p.isCertain = partners == 1 && m.Index == isa.NoReg
	return p
}

// pagedOperand is operand for an instruction that is no plain load or store.
func (l *labelFlow) pagedOperand(g *Graph, h *holdings, addr uint64, in *decode.Inst) (role, isa.Regs) {
	m, _ := in.Memory()
	p := l.placeOf(g, addr, m, 0)
	if !in.Has(isa.OnlyFormsAddress) { // it is atomic, or moves vectors
		addressRoles := h.rolesOf(m.Base.Set())
		l.misusedIf(p.inTable || addressRoles != 0 || (p.roles|h.rolesOf(in.Effects().Reads))&tableRole != 0)
		return p.roles, m.Base.Set()
	}
	isLost := func(n naming) bool { return !n.isFollowed }
	isFollowed := len(l.named[addr]) > 0 && !slices.ContainsFunc(l.named[addr], isLost)
	l.misusedIf(p.roles&tableRole != 0 && !isFollowed) // the variable may be read through its address
	if p.inTable {
		return tableRole, 0
	}
	return 0, 0
}

// loadOrStore applies a plain access to the holdings.
func (l *labelFlow) loadOrStore(g *Graph, h *holdings, addr uint64, a *isa.Access) {
	l.misusedIf(h.rolesOf(a.Mem.Base.Set()|a.Mem.Index.Set())&^tableRole != 0)
	// A loop that copies a table may find the other array as the table's address plus a distance from it.
	isByTable := h.tables.Has(a.Mem.Base) != h.tables.Has(a.Mem.Index)
	for i, reg := range a.Regs[:a.Count] {
		p := l.placeOf(g, addr, a.Mem, uint64(i)*uint64(a.Size))
		if a.IsStore {
			l.storeAt(p, h.rolesOf(reg.Set()), a)
			continue
		}
		if a.Mem.Index != isa.NoReg { // labels are not followed into an array
			p.roles &= tableRole
		}
		if isByTable || p.inTable {
			p.roles |= labelRole
		}
		// A load into a vector register is the last that is seen of a table or its labels, which is too early.
		l.misusedIf(reg == isa.NoReg && (isByTable || p.inTable || p.roles&tableRole != 0))
		h.set(reg.Set(), p.roles)
	}
}

func (l *labelFlow) storeAt(p place, roles role, a *isa.Access) {
	// Once the base has moved, the word has another offset.
	if p.isCertain && a.Advance == 0 && a.Size == pointerSize {
		l.store(p.variable, roles)
	} else {
		l.misusedIf(roles&tableRole != 0)
	}
}
