package verify

import (
	"context"
	"debug/elf"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
)

// survey is what the original's code and data refer to.
type survey struct {
	oldCode []*elfimage.Section
	// mentions holds the addresses of code that are held outside the functions: by data, and by code with no FDE.
	mentions []mention
	named    []*addressSet // all addresses that anything holds, by segment
}

// mention is an address in a section of code or at its end, and the instruction or word that holds it.
type mention struct {
	target, by uint32
	kind       mentionKind
}

type mentionKind uint8

const (
	branchTo mentionKind = iota // a direct call or branch
	access                      // an operand whose bytes are read or written
	operand                     // an address that an instruction forms
	number                      // an immediate of a fixed-address program, which may be no address
	pointer                     // a word that the loader relocates
	word                        // any word of a fixed-address program, which may be no address
)

// uses is what one stretch of the original's code refers to.
type uses struct {
	mentions   []mention // but for calls of entries, and branches within it that lead past any patch
	tables     []uint32  // the addresses of data that it forms, if it jumps indirectly
	calls      []uint32  // those whose flags are not plainly replaced afterwards
	jumps      bool      // indirectly, and not through a fixed slot
	formsEntry bool      // it has its own address as an operand
}

// surveyOriginal reads all the original's code and data once.
func (c *checker) surveyOriginal(ctx context.Context) error {
	for _, p := range c.before.Segments {
		if elf.ProgType(p.Type) == elf.PT_LOAD {
			c.named = append(c.named, newAddressSet(p.Vaddr, p.Vaddr+p.Filesz))
		}
	}
	for i := range c.before.Sections {
		if s := &c.before.Sections[i]; s.Executable() {
			c.oldCode = append(c.oldCode, s)
		}
	}
	c.surveyGaps()
	c.surveyData()
	return c.workers.Each(ctx, len(c.originals), func() func(int) error {
		var found uses
		return func(i int) error {
			f := &c.originals[i]
			found = uses{mentions: found.mentions[:0], tables: found.tables[:0], calls: found.calls[:0]}
			decodes := c.surveyCode(f, &found)
			c.checkMentions(found.mentions)
			if !decodes {
				return nil
			}
			f.uses = &uses{mentions: slices.Clone(found.mentions), jumps: found.jumps}
			if found.jumps {
				isEntry := func(m mention) bool { return m.kind == operand && uint64(m.target) == f.start }
				f.uses.formsEntry = slices.ContainsFunc(found.mentions, isEntry)
				slices.Sort(found.tables)
				f.uses.tables = slices.Clone(slices.Compact(found.tables))
			}
			if f.goFunc == nil || f.goFunc.IsAssembly() {
				f.uses.calls = slices.Clone(found.calls)
			}
			return nil
		}
	})
}

// surveyCode reports whether a function decodes to its end.
func (c *checker) surveyCode(f *function, found *uses) bool {
	const opcodeAndAddress = 5
	code, plain, hasNumbers := c.before.From(f.start), c.arch.Plain(), !c.before.Movable() && f.goFunc == nil
	var in instruction
	lastCall := uint32(0) // whose flags are still unchanged
	addr := f.start
	for ; addr < f.end; addr, code = addr+uint64(in.Len), code[in.Len:] {
		in.Len = uint8(plain.Of(code))
		if in.Len > 0 && lastCall == 0 && (!hasNumbers || in.Len < opcodeAndAddress) {
			continue
		}
		if !in.decode(c.arch, code, addr) {
			return false
		}
		switch {
		case lastCall == 0:
		case in.FlagEffects().Reads != 0, in.Flow != isa.Next && in.Flow != isa.Return:
			found.calls, lastCall = append(found.calls, lastCall), 0
		case in.FlagEffects().Writes == isa.AllFlags, in.Flow == isa.Return:
			lastCall = 0
		}
		if in.Flow.IsCall() {
			lastCall = uint32(addr)
		}
		found.jumps = found.jumps || in.Flow == isa.IndirectJump && !in.PCRelative()
		c.surveyOperands(&in, f, found)
	}
	return addr == f.end
}

func (c *checker) surveyOperands(in *instruction, f *function, found *uses) {
	note := func(target uint64, kind mentionKind) {
		if c.name(target) {
			found.mentions = append(found.mentions, mention{uint32(target), uint32(in.addr), kind})
		} else if kind != access {
			found.tables = append(found.tables, uint32(target))
		}
	}
	switch {
	case in.Flow.Direct():
		target := in.target()
		isInner := target >= f.start+c.arch.MaxLen && target < f.end
		if target < elfimage.AddressLimit && !isInner && (in.Flow != isa.Call || c.insidePatch(target)) {
			found.mentions = append(found.mentions, mention{uint32(target), uint32(in.addr), branchTo})
		}
		return
	case in.Flow == isa.Trap, in.IsNop(): // their operands mean nothing
		return
	case in.PCRelative() && c.isDropped(in.target()):
		found.mentions = append(found.mentions, mention{uint32(in.target()), uint32(in.addr), access})
	case in.PCRelative() && in.Has(isa.OnlyFormsAddress):
		note(in.target(), operand)
	case in.PCRelative():
		note(in.target(), access)
	case !c.before.Movable() && c.mayBeAddress(uint64(in.Disp)) && !c.name(uint64(in.Disp)):
		found.tables = append(found.tables, uint32(in.Disp))
	}
	if !c.before.Movable() && in.Has(isa.FormsImmediate) && c.mayBeAddress(uint64(in.Imm)) {
		note(uint64(in.Imm), number)
	}
}

// mayBeAddress rules out numbers outside the file, and those within Go's code, whose inner addresses only tables hold.
func (c *checker) mayBeAddress(n uint64) bool {
	const lowest = 0x10000 // Linux maps nothing below
	return n >= lowest && n < c.oldEnd && (c.oldGo == nil || !c.oldGo.Code.Contains(n))
}

// name records that something holds an address, and reports whether that is in code or at its end.
func (c *checker) name(addr uint64) (isCode bool) {
	for _, set := range c.named {
		set.add(addr)
	}
	return c.touchesCode(addr)
}

func (c *checker) isNamed(addr uint64) bool {
	return slices.ContainsFunc(c.named, func(set *addressSet) bool { return set.has(addr) })
}

func (c *checker) touchesCode(addr uint64) bool {
	return slices.ContainsFunc(c.oldCode, func(s *elfimage.Section) bool { return addr-s.Addr <= s.Size })
}

// surveyGaps reads the code between the functions, as far as it decodes.
func (c *checker) surveyGaps() {
	for _, s := range c.oldCode {
		at := s.Addr
		for i := range c.originals {
			if f := &c.originals[i]; s.Contains(f.start) {
				c.surveyGap(at, f.start)
				at = max(at, f.end)
			}
		}
		c.surveyGap(at, s.Addr+s.Size)
	}
}

func (c *checker) surveyGap(start, end uint64) {
	var found uses
	var in instruction
	code := c.before.From(start)
	for addr := start; addr < end; addr += uint64(in.Len) {
		rest := code[addr-start : end-start]
		if rest[0] == 0 || rest[0] == c.arch.Filler {
			in.Len = 1
			continue
		}
		if !in.decode(c.arch, rest, addr) {
			return // it is data
		}
		c.surveyOperands(&in, &function{}, &found)
	}
	for _, m := range found.mentions {
		if m.kind != access {
			c.mentions = append(c.mentions, m)
		}
	}
}

func (c *checker) surveyData() {
	img := c.before
	for _, r := range img.Relocations {
		if target, ok := img.Pointee(r); ok && !c.replaced[r.Addr] && c.name(target) && r.Type != img.Arch.Relocations.JumpSlot {
			c.mentions = append(c.mentions, mention{uint32(target), uint32(r.Addr), pointer})
		}
	}
	loadersSlot, _ := img.Tag(elf.DT_PLTGOT) // it holds the address of the dynamic section
	for i := range img.Sections {
		s := &img.Sections[i]
		if img.Movable() || !isPlainData(s) {
			continue
		}
		data := img.Content(s)
		for at := -s.Addr % 8; at+8 <= uint64(len(data)); at += 8 {
			if target := binary.LittleEndian.Uint64(data[at:]); s.Addr+at != loadersSlot && c.mayBeAddress(target) && c.name(target) {
				c.mentions = append(c.mentions, mention{uint32(target), uint32(s.Addr + at), word})
			}
		}
	}
}

func isPlainData(s *elfimage.Section) bool {
	tables := []string{elfimage.FrameSection, elfimage.FrameIndexSection, ".gcc_except_table", gotables.Section}
	return s.Loaded() && !s.Executable() && elf.SectionType(s.Type) == elf.SHT_PROGBITS && !slices.Contains(tables, s.Name)
}

// cases yields where a jump table leads, if one is at this address. It ends where something else is named.
func (c *checker) cases(table uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		stride := uint64(4)
		entry := func(slot uint64) (uint64, bool) {
			if stride == 8 {
				return c.before.ConstantPointer(slot)
			}
			offset, ok := c.before.ConstantOffset(slot)
			return table + uint64(offset), ok
		}
		if first, ok := entry(table); !ok || !c.touchesCode(first) || !c.touchesCode(first+1) {
			stride = 8
		}
		for slot := table; slot == table || !c.isNamed(slot); slot += stride {
			target, ok := entry(slot)
			if !ok || !c.touchesCode(target) || !yield(target) {
				return
			}
		}
	}
}

// allMentions yields what the functions mention, and then the rest.
func (c *checker) allMentions(yield func(mention) bool) {
	each := func(mentions []mention) bool {
		return !slices.ContainsFunc(mentions, func(m mention) bool { return !yield(m) })
	}
	for i := range c.originals {
		if u := c.originals[i].uses; u != nil && !each(u.mentions) {
			return
		}
	}
	each(c.mentions)
}
