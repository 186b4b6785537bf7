package lift

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// Where no instruction holds a whole address, one forms a page, and its partners add their offsets to that. A compiler
// may put any code between them, and share a page among many. This file finds the addresses that such code names.

// Partner is an instruction that adds an offset to a page, to form an address or to use the memory there.
type Partner struct{ Addr, Target uint64 }

// FormsPage reports whether an instruction that stands at addr forms a page. A linker may avoid an erratum by doing
// that with a short reference, in the last two places of a page.
func (p *Program) FormsPage(in *decode.Inst, addr uint64) bool {
	if in.Ref.Kind == isa.Adr21 {
		return in.Target(addr)%isa.RefPageSize == 0 && addr%isa.RefPageSize >= isa.RefPageSize-2*p.Arch.PCQuantum
	}
	return in.Ref.Kind == isa.Page21
}

// Pairer follows one page after another to its partners, and reuses its memory. One goroutine may use it.
type Pairer struct {
	program  *Program
	page     uint64
	partners []Partner
	isLost   bool
	handedOn isa.Regs // the holders at any call, return or jump that may leave the function
	steps    int
	work     []pageWay
	seen     map[pageWay]bool

	orphansOf *part
	orphans   []uint64
}

// pageWay is a place, and the registers that hold the page there.
type pageWay struct {
	addr    uint64
	holders isa.Regs
}

// NewPairer returns a pairer for a program's code.
func (p *Program) NewPairer() *Pairer { return &Pairer{program: p, seen: map[pageWay]bool{}} }

// Partners returns those of the instruction at addr, which forms a page. They are valid until the next call.
// isLost says that there may be others, since the page goes where it is not followed.
func (r *Pairer) Partners(addr uint64) (partners []Partner, isLost bool) {
	var in decode.Inst
	in.Decode(r.program.Arch, r.program.Image.From(addr))
	return r.partnersOf(&in, addr, in.Target(addr))
}

// partnersOf is Partners for any instruction, given the address that it forms.
func (r *Pairer) partnersOf(in *decode.Inst, addr, formed uint64) (partners []Partner, isLost bool) {
	r.page, r.partners, r.isLost, r.steps = formed, r.partners[:0], false, 0
	r.handedOn = 0
	if len(r.seen) > 0 {
		r.seen = map[pageWay]bool{}
	}
	r.work = append(r.work[:0], pageWay{addr + uint64(in.Len), in.Effects().Writes})
	for i := 0; i < len(r.work); i++ {
		r.goStraight(r.work[i])
	}
	return r.partners, r.isLost || len(r.partners) == 0
}

func (r *Pairer) visit(addr uint64, holders isa.Regs) {
	if way := (pageWay{addr, holders}); holders != 0 && !r.seen[way] {
		r.seen[way] = true
		r.work = append(r.work, way)
	}
}

// goStraight follows a way up to the next jump or branch.
func (r *Pairer) goStraight(way pageWay) {
	const mostSteps = 1 << 14
	p := r.program
	var in decode.Inst
	for code := p.Image.From(way.addr); way.holders != 0 && in.Decode(p.Arch, code); code = code[in.Len:] {
		if r.steps++; r.steps > mostSteps {
			r.isLost = true
			return
		}
		next := way.addr + uint64(in.Len)
		if r.mayLeave(&in, way.addr) {
			r.handedOn |= way.holders
		}
		switch in.Flow {
		case isa.Next:
			way.holders = r.pass(&in, way)
		case isa.Call, isa.IndirectCall:
			way.holders = r.passCall(&in, way)
		case isa.System:
			way.holders &^= in.Effects().Writes
		case isa.Branch:
			r.visit(next, way.holders)
			fallthrough
		case isa.Jump:
			r.visit(in.Target(way.addr), way.holders)
			return
		case isa.IndirectJump:
			r.visitOrphans(way)
			return
		default:
			return
		}
		way.addr = next
	}
}

func (r *Pairer) mayLeave(in *decode.Inst, addr uint64) bool {
	if in.Flow.IsDirectBranch() {
		return r.program.PartStart(in.Target(addr)) != r.program.PartStart(addr)
	}
	return in.Flow != isa.Next
}

// pass notes what an instruction does with the page, and returns the holders after it.
func (r *Pairer) pass(in *decode.Inst, way pageWay) isa.Regs {
	effects := in.Effects()
	holders := way.holders &^ effects.Writes
	if effects.Reads&way.holders == 0 {
		return holders
	}
	if op := in.Operation(); op.Op == isa.Move {
		return holders | op.Dst.Set()
	}
	m, namesMemory := in.Memory()
	isPartner := namesMemory && way.holders.Has(m.Base)
	if partner := (Partner{way.addr, r.page + uint64(m.Disp)}); isPartner && !slices.Contains(r.partners, partner) {
		r.partners = append(r.partners, partner)
	}
	access, _ := in.Access()
	isStored := access.IsStore && (access.Regs[0].Set()|access.Regs[1].Set())&way.holders != 0
	r.isLost = r.isLost || !isPartner || isStored
	return holders
}

// passCall keeps a page that is not used yet in any register, as a compiler may that has seen the callee.
func (r *Pairer) passCall(call *decode.Inst, way pageWay) isa.Regs {
	p := r.program
	switch {
	case p.PartStart(way.addr) != p.PartStart(way.addr+uint64(call.Len)):
		return 0 // it never returns
	case call.Flow == isa.Call && len(r.partners) == 0:
		return way.holders
	}
	return way.holders &^ p.Arch.CallerSaved
}

func (r *Pairer) visitOrphans(way pageWay) {
	p := r.program
	if len(r.partners) > 0 {
		way.holders &^= p.Arch.CallerSaved // most likely, nothing has had a reason to replace it
	}
	index := p.findPart(way.addr)
	if index < 0 || way.holders == 0 {
		return
	}
	if pt := &p.parts[index]; pt != r.orphansOf {
		r.orphansOf, r.orphans = pt, p.orphans(pt)
	}
	for _, addr := range r.orphans {
		r.visit(addr, way.holders)
	}
}

// orphans returns the instructions of a part that neither a direct branch nor the one before leads to. They are most
// of the cases of its jump tables.
func (p *Program) orphans(pt *part) (orphans []uint64) {
	isTarget, runsOn := map[uint64]bool{}, true
	for addr, in := range p.Instructions(pt.asBlock()) {
		if !runsOn {
			orphans = append(orphans, addr)
		}
		if in.Flow.IsDirectBranch() {
			isTarget[in.Target(addr)] = true
		}
		runsOn = in.Flow.Continues()
	}
	return slices.DeleteFunc(orphans, func(addr uint64) bool { return isTarget[addr] })
}

// notePage records the addresses that code forms from the page of the instruction at addr, and yields each partner
// with any reference to code that it makes.
func (p *Program) notePage(pairer *Pairer, addr uint64, note func(in *decode.Inst, target uint64, ref reference)) {
	partners, isLost := pairer.Partners(addr)
	if isLost {
		p.frozen.addRange(pairer.page, pairer.page+isa.RefPageSize)
	}
	var in decode.Inst
	for _, partner := range partners {
		in.Decode(p.Arch, p.Image.From(partner.Addr))
		ref, _ := p.scanNamed(&in, partner.Addr, partner.Target)
		note(&in, partner.Target, ref)
	}
}

// scanPages records what the pages of a part stand for.
func (s *scanner) scanPages(pt *part) {
	var inCode []uint64
	for _, addr := range s.pages {
		s.notePage(s.pairer, addr, func(in *decode.Inst, target uint64, ref reference) {
			if ref.target != 0 {
				pt.references = append(pt.references, ref)
			} else if in.Has(isa.OnlyFormsAddress) {
				s.data = append(s.data, uint32(target))
			}
		})
		if page := s.pairer.page; s.hasCodeIn(page, page+isa.RefPageSize) {
			inCode = append(inCode, page)
		}
	}
	if len(inCode) > 0 && s.knowsAllHolders() {
		slices.Sort(inCode)
		s.freezeEverySum(pt, slices.Compact(inCode))
	}
}

// freezeEverySum freezes what any offset in a part makes of any of its pages, in case some way was not followed, such
// as that to a landing pad.
func (p *Program) freezeEverySum(pt *part, pages []uint64) {
	for _, in := range p.Instructions(pt.asBlock()) {
		op := in.Operation()
		if op.Op != isa.LoadAddress || in.PCRelative() || op.Mem.Index != isa.NoReg {
			continue
		}
		for _, page := range pages {
			p.frozen.add(page + uint64(op.Mem.Disp))
		}
	}
}
