package lift

import (
	"slices"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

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
