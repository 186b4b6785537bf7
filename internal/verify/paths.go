package verify

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/x86"
)

// value is what a register holds. An address counts from where the file is loaded.
type value struct {
	n         uint64
	addresses int // how many times the load address has been added in
}

func (c *checker) number(n uint64) value { return value{n: n} }

func (c *checker) address(n uint64) value {
	if c.before.Movable() {
		return value{n, 1}
	}
	return value{n: n}
}

func (v value) plus(w value) value { return value{v.n + w.n, v.addresses + w.addresses} }

// holding names a register just before an instruction.
type holding struct {
	addr uint64
	reg  x86.Reg
}

// paths answers questions about all the ways through the new code.
type paths struct {
	*checker
	tableSources map[uint64][]uint64 // for each target, the jumps whose private tables have it
	padSources   map[uint64][]padRange
	constants    map[holding]value
	dead         map[holding]bool // in the original
	lastTable    side
}

func (c *checker) newPaths() *paths {
	slices.SortFunc(c.arrows, func(a, b arrow) int { return cmp.Compare(a.to, b.to) })
	p := &paths{
		checker: c, tableSources: map[uint64][]uint64{}, padSources: map[uint64][]padRange{},
		constants: map[holding]value{}, dead: map[holding]bool{},
	}
	for _, r := range c.pads {
		p.padSources[r.pad] = append(p.padSources[r.pad], r)
	}
	return p
}

// previous returns the instruction that runs into the one at addr.
func (p *paths) previous(addr uint64) (in copied, ok bool) {
	for back := uint64(1); back <= x86.MaxLen; back++ {
		if in, ok = p.newAt(addr-back, 0); ok {
			return in, in.end() == addr && (in.Flow.Continues() || in.Flow == x86.Trap)
		}
	}
	return in, false
}

// jumpsTo returns the branches and table jumps that lead to addr.
func (p *paths) jumpsTo(addr uint64) []uint64 {
	sources := slices.Clone(p.tableSources[addr])
	i, _ := slices.BinarySearchFunc(p.arrows, addr, func(a arrow, to uint64) int { return cmp.Compare(uint64(a.to), to) })
	for ; i < len(p.arrows) && uint64(p.arrows[i].to) == addr; i++ {
		sources = append(sources, uint64(p.arrows[i].from))
	}
	return sources
}

// onlyRunInto reports whether the instruction before is the only way to addr.
func (p *paths) onlyRunInto(addr uint64) bool {
	return !p.entered.has(addr) && len(p.padSources[addr]) == 0 && len(p.jumpsTo(addr)) == 0
}

// constant walks backwards along every path, and returns the address that they all last put in a register.
// found is false if no path sets it, which is so while the tables that lead here are yet unknown.
func (p *paths) constant(start holding) (v value, found, agreed bool) {
	seen, work := map[holding]bool{start: true}, []holding{start}
	agreed = true
	define := func(w value) {
		if agreed = agreed && (!found || v == w); !found {
			v, found = w, true
		}
	}
	visit := func(h holding) {
		if !seen[h] {
			seen[h], work = true, append(work, h)
		}
	}
	after := func(in *copied, reg x86.Reg) {
		switch op := in.Operation(); {
		case !in.Effects().Writes.Has(reg), p.origins.Spans[in.span].Depth != 0: // a counter puts back what it borrows
			visit(holding{in.addr, reg})
		case op.Op == x86.LoadAddress && in.RIPRelative():
			define(p.address(in.target()))
		case op.Op == x86.MoveImm:
			define(p.number(uint64(op.Imm)))
		case op.Op == x86.Move:
			visit(holding{in.addr, op.Src})
		default:
			agreed = false
		}
	}
	for ; len(work) > 0 && agreed; work = work[1:] {
		h := work[0]
		if known, ok := p.constants[h]; ok {
			define(known)
			continue
		}
		agreed = agreed && !p.entered.has(h.addr)
		if in, ok := p.previous(h.addr); ok {
			after(&in, h.reg)
		}
		for _, from := range p.jumpsTo(h.addr) {
			in, _ := p.newAt(from, 0)
			after(&in, h.reg)
		}
		for _, r := range p.padSources[h.addr] { // an unwinder restores only what callees save
			agreed = agreed && !x86.CallerSaved.Has(h.reg)
			for addr := r.start; addr < r.end; addr++ {
				if in, ok := p.newAt(addr, 0); ok && !in.inserted() && in.Flow != x86.Jump {
					visit(holding{addr, h.reg})
				}
			}
		}
	}
	if found && agreed {
		for h := range seen {
			p.constants[h] = v
		}
	}
	return v, found, agreed
}

// isDead reports whether the original replaces a register on every path before anything may read it.
// A call, a return and an indirect jump may read any register, since hand-written code follows no ABI.
func (p *paths) isDead(start holding) bool {
	seen := map[uint64]bool{}
	for work := []uint64{start.addr}; len(work) > 0; work = work[1:] {
		addr := work[0]
		if seen[addr] || p.dead[holding{addr, start.reg}] {
			continue
		}
		seen[addr] = true
		in, ok := p.oldAt(addr)
		effects := in.Effects()
		target, known := p.destination(&in)
		if !ok || effects.Reads.Has(start.reg) || in.Flow == x86.IndirectJump && !known {
			return false
		}
		if pad := p.oldPad(addr); pad != 0 && !x86.CallerSaved.Has(start.reg) {
			work = append(work, pad) // a fault may throw
		}
		if known {
			work = append(work, target)
		}
		if in.Flow.Continues() && !effects.Replaces.Has(start.reg) {
			work = append(work, in.end())
		}
	}
	for addr := range seen {
		p.dead[holding{addr, start.reg}] = true
	}
	return true
}

// oldPad returns the landing pad of an address of the original, or zero.
func (p *paths) oldPad(addr uint64) uint64 {
	f := p.oldFunctionAt(addr)
	if f == nil || f.fde == nil || f.fde.LSDA == 0 {
		return 0
	}
	if p.lastTable.fde != f.fde && p.lastTable.load(p.oldFrames, f.fde) != nil || p.lastTable.lsda == nil {
		return 0 // the function has no copy then
	}
	site, _ := p.lastTable.site(addr)
	return site.Pad
}
