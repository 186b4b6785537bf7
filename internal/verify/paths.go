package verify

import (
	"cmp"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/unwind"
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
	reg  isa.Reg
}

// waypoint is a place that the search for a register's value comes to: an instruction, or all the jumps of a class.
type waypoint struct {
	holding
	class *dispatchClass
}

// paths answers questions about all the ways through the new code.
type paths struct {
	*checker
	classes      map[computation]*dispatchClass
	tableSources map[uint64][]*dispatchClass // for each target, the dispatches whose private tables have it
	padSources   map[uint64][]padRange
	constants    map[waypoint]value
	unset        map[waypoint]bool // no known path to these sets the register
	dead         map[holding]bool  // in the original
	oldTables    map[*function]*unwind.LSDA
	failed       map[*function]bool
}

func (c *checker) newPaths() *paths {
	slices.SortFunc(c.arrows, func(a, b arrow) int { return cmp.Compare(a.to, b.to) })
	p := &paths{
		checker: c, classes: map[computation]*dispatchClass{},
		tableSources: map[uint64][]*dispatchClass{}, padSources: map[uint64][]padRange{},
		constants: map[waypoint]value{}, unset: map[waypoint]bool{}, dead: map[holding]bool{},
		oldTables: map[*function]*unwind.LSDA{}, failed: map[*function]bool{},
	}
	for _, r := range c.pads {
		p.padSources[r.pad] = append(p.padSources[r.pad], r)
	}
	return p
}

// previous returns the instruction that runs into the one at addr.
func (p *paths) previous(addr uint64) (in copied, ok bool) {
	for back := uint64(1); back <= p.arch.MaxLen; back++ {
		if in, ok = p.newAt(addr-back, 0); ok {
			return in, in.end() == addr && (in.Flow.Continues() || in.Flow == isa.Trap)
		}
	}
	return in, false
}

// arrowsTo returns the direct branches that lead to addr.
func (p *paths) arrowsTo(addr uint64) []arrow {
	from := p.arrows[sort.Search(len(p.arrows), func(i int) bool { return uint64(p.arrows[i].to) >= addr }):]
	if len(from) == 0 || uint64(from[0].to) != addr {
		return nil
	}
	return from[:sort.Search(len(from), func(i int) bool { return uint64(from[i].to) > addr })]
}

// onlyRunInto reports whether the instruction before is the only way to addr.
func (p *paths) onlyRunInto(addr uint64) bool {
	return !p.entered.has(addr) && len(p.padSources[addr])+len(p.tableSources[addr])+len(p.arrowsTo(addr)) == 0
}

// loadedConstant returns the address or number that an instruction puts in a register, if that is all that it does.
func (c *checker) loadedConstant(in *copied) (v value, ok bool) {
	switch op := in.Operation(); {
	case op.Op == isa.LoadAddress && in.PCRelative():
		return c.address(in.target()), true
	case op.Op == isa.MoveImm:
		return c.number(uint64(op.Imm)), true
	}
	return v, false
}

// search is a walk backwards along every path, to the instructions that last set a register.
type search struct {
	*paths
	seen  map[waypoint]bool
	work  []waypoint
	value value
	proof proof
}

// constant returns the value that all paths to addr last put in a register.
func (p *paths) constant(addr uint64, reg isa.Reg) (value, proof) {
	s := search{paths: p, seen: map[waypoint]bool{}, proof: pending}
	s.visit(waypoint{holding: holding{addr, reg}})
	for ; len(s.work) > 0 && s.proof != refuted; s.work = s.work[1:] {
		s.stepBack(s.work[0])
	}
	for w := range s.seen {
		switch s.proof {
		case proved:
			p.constants[w] = s.value
		case pending:
			p.unset[w] = true
		}
	}
	return s.value, s.proof
}

func (s *search) visit(w waypoint) {
	if known, ok := s.constants[w]; ok {
		s.define(known)
	} else if !s.seen[w] && !s.unset[w] {
		s.seen[w] = true
		s.work = append(s.work, w)
	}
}

func (s *search) define(v value) {
	if s.proof == pending {
		s.value, s.proof = v, proved
	} else if v != s.value {
		s.proof = refuted
	}
}

func (s *search) stepBack(w waypoint) {
	if w.class != nil {
		for _, jump := range w.class.jumps {
			s.passBack(jump, w.reg)
		}
		return
	}
	if s.entered.has(w.addr) {
		s.proof = refuted
	}
	if in, ok := s.previous(w.addr); ok {
		s.passBack(in.addr, w.reg)
	}
	for _, a := range s.arrowsTo(w.addr) {
		s.passBack(uint64(a.from), w.reg)
	}
	for _, class := range s.tableSources[w.addr] {
		s.visit(waypoint{holding{reg: w.reg}, class})
	}
	for _, r := range s.padSources[w.addr] {
		if s.arch.CallerSaved.Has(w.reg) { // an unwinder restores only what callees save
			s.proof = refuted
		}
		for addr := r.start; addr < r.end; addr++ {
			if in, ok := s.newAt(addr, 0); ok && !in.inserted() && in.Flow != isa.Jump {
				s.visit(waypoint{holding: holding{addr, w.reg}})
			}
		}
	}
}

// passBack goes from the end of the instruction at addr to its start.
func (s *search) passBack(addr uint64, reg isa.Reg) {
	in, _ := s.newAt(addr, 0)
	v, isConstant := s.loadedConstant(&in)
	switch op := in.Operation(); {
	case !in.Effects().Writes.Has(reg), s.origins.Spans[in.span].Depth != 0: // a counter puts back what it borrows
		s.visit(waypoint{holding: holding{addr, reg}})
	case isConstant:
		s.define(v)
	case op.Op == isa.Move:
		s.visit(waypoint{holding: holding{addr, op.Src}})
	default:
		s.proof = refuted
	}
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
		if !ok || effects.Reads.Has(start.reg) || in.Flow == isa.IndirectJump && !known {
			return false
		}
		if pad := p.oldPad(addr); pad != 0 && !p.arch.CallerSaved.Has(start.reg) {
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
	table, read := p.oldTables[f]
	if !read {
		table, _ = p.oldFrames.LSDA(f.fde) // a function whose table cannot be read has no copy
		p.oldTables[f] = table
	}
	if table == nil {
		return 0
	}
	site, _ := siteAt(table, addr)
	return site.Pad
}
