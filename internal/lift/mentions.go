package lift

import (
	"cmp"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// mentions lists which functions name an address in an operand, or call or jump to it. It is ascending by address.
// Few programs need it, so the survey does not keep it.
type mentions []mention

type mention struct {
	addr     uint32
	function int32
}

func (p *Program) findMentions() mentions {
	var found mentions
	var in decode.Inst
	plain, pairer := p.Arch.Plain(), p.NewPairer()
	for i := range p.parts {
		pt := &p.parts[i]
		code := p.Image.From(pt.start)
		for addr := pt.start; addr < pt.end; {
			length := plain.Of(code)
			if length == 0 {
				if !in.Decode(p.Arch, code) {
					break
				}
				length = int(in.Len)
				if in.HasRef() && in.Ref.Kind != isa.Page21 && !pt.contains(in.Target(addr)) {
					found = append(found, mention{uint32(in.Target(addr)), pt.function})
				}
			}
			addr += uint64(length)
			code = code[length:]
		}
		for _, n := range p.namings(pairer, pt) {
			if !pt.contains(n.Target) {
				found = append(found, mention{uint32(n.Target), pt.function})
			}
		}
	}
	slices.SortFunc(found, func(a, b mention) int { return cmp.Compare(a.addr, b.addr) })
	return found
}

// naming is an instruction that may name an address through a register.
type naming struct {
	Partner
	isGuess bool // the function loses sight of a page, and this has an offset that may belong to it
	// isFollowed says that it forms an address whose every use is a naming too.
	isFollowed bool
}

// namings returns the partners of a part's pages, and those of the addresses that these form in turn. GCC reaches all
// the variables of a file from one such address.
func (p *Program) namings(pairer *Pairer, pt *part) (found []naming) {
	if !p.Arch.HasPages {
		return nil
	}
	code := pt.asBlock()
	add := func(partners []Partner) {
		for _, partner := range partners {
			found = append(found, naming{Partner: partner})
		}
	}
	var lost []uint64
	for addr, in := range p.Instructions(code) {
		if !p.FormsPage(in, addr) {
			continue
		}
		partners, isLost := pairer.Partners(addr)
		add(partners)
		if isLost && !slices.Contains(lost, in.Target(addr)) {
			lost = append(lost, in.Target(addr))
		}
	}
	var in decode.Inst
	for i, n := range slices.Clone(found) {
		in.Decode(p.Arch, p.Image.From(n.Addr))
		if in.Has(isa.OnlyFormsAddress) && p.codeSection(n.Target) == nil {
			partners, isLost := pairer.partnersOf(&in, n.Addr, n.Target)
			found[i].isFollowed = !isLost && pairer.handedOn&p.Arch.Arguments == 0
			add(partners)
		}
	}
	return append(found, p.guessNamings(code, lost)...)
}

func (p *Program) guessNamings(code *Block, pages []uint64) (found []naming) {
	if len(pages) == 0 {
		return nil
	}
	for addr, in := range p.Instructions(code) {
		m, namesMemory := in.Memory()
		if !namesMemory || m.Base >= p.Arch.StackPointer || m.Index != isa.NoReg || uint32(m.Disp) >= isa.RefPageSize {
			continue
		}
		for _, page := range pages {
			found = append(found, naming{Partner: Partner{addr, page + uint64(m.Disp)}, isGuess: true})
		}
	}
	return found
}

// of returns the mentions of the addresses from start up to end.
func (m mentions) of(start, end uint64) []mention {
	from := m[sort.Search(len(m), func(i int) bool { return uint64(m[i].addr) >= start }):]
	return from[:sort.Search(len(from), func(i int) bool { return uint64(from[i].addr) >= end })]
}
