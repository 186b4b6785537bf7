package lift

import (
	"slices"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// CodeStart returns the lowest address of code.
func (p *Program) CodeStart() uint64 {
	start := p.end
	for _, s := range p.code {
		start = min(start, s.Addr)
	}
	return start
}

// codeSection returns the section of code that holds addr, or nil.
func (p *Program) codeSection(addr uint64) *elfimage.Section {
	for _, s := range p.code {
		if s.Contains(addr) {
			return s
		}
	}
	return nil
}

func (p *Program) startsSection(addr uint64) bool {
	return slices.ContainsFunc(p.code, func(s *elfimage.Section) bool { return s.Addr == addr })
}

// hasCodeIn reports whether any section of code has an address from start up to end, or ends at one.
func (p *Program) hasCodeIn(start, end uint64) bool {
	return slices.ContainsFunc(p.code, func(s *elfimage.Section) bool { return s.Addr < end && s.Addr+s.Size >= start })
}

func (p *Program) endsSection(addr uint64) bool {
	return slices.ContainsFunc(p.code, func(s *elfimage.Section) bool { return s.Addr+s.Size == addr })
}

// inCodeOrAtEnd reports whether addr is in a section of code or at its end.
func (p *Program) inCodeOrAtEnd(addr uint64) bool {
	return slices.ContainsFunc(p.code, func(s *elfimage.Section) bool { return addr-s.Addr <= s.Size })
}

func (p *Program) hasCodeAfter(addr uint64) bool {
	return slices.ContainsFunc(p.code, func(s *elfimage.Section) bool { return s.Addr >= addr })
}
