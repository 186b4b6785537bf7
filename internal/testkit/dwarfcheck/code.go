package dwarfcheck

import (
	"debug/elf"
	"fmt"
	"iter"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/origin"
)

// code holds the instructions of a program.
type code struct {
	arch     *isa.Arch
	sections []codeSection
	origins  []byte // the stored origin map, if the program has one
}

type codeSection struct {
	start uint64
	bytes []byte
}

func readCode(path string) (*code, error) {
	f, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	c := &code{arch: decode.ArchOf(f.Machine)}
	if c.arch == nil {
		return nil, fmt.Errorf("the machine %v is not known", f.Machine)
	}
	for _, s := range f.Sections {
		if s.Flags&elf.SHF_EXECINSTR == 0 {
			continue
		}
		content, err := s.Data()
		if err != nil {
			return nil, err
		}
		c.sections = append(c.sections, codeSection{s.Addr, content})
	}
	if s := f.Section(origin.Section); s != nil {
		c.origins, err = s.Data()
	}
	return c, err
}

// from returns the code from an address to the end of its section.
func (c *code) from(addr uint64) []byte {
	for _, s := range c.sections {
		if addr-s.start < uint64(len(s.bytes)) {
			return s.bytes[addr-s.start:]
		}
	}
	return nil
}

func (c *code) holds(addr uint64) bool { return c.from(addr) != nil }

func (c *code) instruction(addr uint64) (isa.Inst, bool) {
	var inst decode.Inst
	ok := inst.Decode(c.arch, c.from(addr))
	return inst.Inst, ok
}

func (c *code) instructions(start, end uint64) iter.Seq2[uint64, isa.Inst] {
	return func(yield func(uint64, isa.Inst) bool) {
		for addr := start; addr < end; {
			inst, ok := c.instruction(addr)
			if !ok || !yield(addr, inst) {
				return
			}
			addr += uint64(inst.Len)
		}
	}
}
