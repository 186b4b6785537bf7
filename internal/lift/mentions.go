package lift

import (
	"cmp"
	"slices"
	"sort"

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
				if p.FormsPage(&in, addr) {
					partners, _ := pairer.Partners(addr)
					for _, partner := range partners {
						found = append(found, mention{uint32(partner.Target), pt.function})
					}
				} else if in.HasRef() && !pt.contains(in.Target(addr)) {
					found = append(found, mention{uint32(in.Target(addr)), pt.function})
				}
			}
			addr += uint64(length)
			code = code[length:]
		}
	}
	slices.SortFunc(found, func(a, b mention) int { return cmp.Compare(a.addr, b.addr) })
	return found
}

// of returns the mentions of the addresses from start up to end.
func (m mentions) of(start, end uint64) []mention {
	from := m[sort.Search(len(m), func(i int) bool { return uint64(m[i].addr) >= start }):]
	return from[:sort.Search(len(from), func(i int) bool { return uint64(from[i].addr) >= end })]
}
