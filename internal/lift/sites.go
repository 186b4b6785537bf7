package lift

import "github.com/temper-opt/temper/internal/isa"

// Site is a direct call or branch of the old code that can be aimed elsewhere where it stands.
type Site struct {
	Addr, End, Target uint64
	Ref               isa.Ref // the field that holds the target
	IsCall            bool
}

// Sites yields the direct calls and branches between functions, in code that is understood, by address.
func (p *Program) Sites(yield func(Site) bool) {
	for i := range p.parts {
		f := &p.Functions[p.parts[i].function]
		if f.Skip != Eligible && f.Skip != Traced {
			continue
		}
		for _, t := range p.parts[i].transfers {
			site := siteOf(t)
			betweenFunctions := t.flow == isa.Call || len(f.parts) == 1 || p.FunctionAt(site.Target) != f
			if betweenFunctions && p.canReaim(site) && !yield(site) {
				return
			}
		}
	}
}

func siteOf(t transfer) Site {
	addr := uint64(t.site)
	return Site{Addr: addr, End: addr + uint64(t.len), Target: uint64(t.target), Ref: t.ref, IsCall: t.flow == isa.Call}
}

// canReaim reports whether a site's field has the whole reach, and nothing else uses the instruction's inner bytes.
func (p *Program) canReaim(site Site) bool {
	return p.Arch.Idioms.CanReaim(site.Ref.Kind) && !p.targets.anyIn(site.Addr+1, site.End)
}
