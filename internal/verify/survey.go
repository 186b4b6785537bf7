package verify

import (
	"context"
	"debug/elf"
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
)

// survey holds what the original's code and data refer to.
type survey struct {
	oldCode []*elfimage.Section
	// references holds the addresses of code that are held outside the functions: by data, and by code with no FDE.
	references []reference
	referenced []*addressSet  // all addresses that anything holds, by segment
	unreadGaps []addressRange // the code between functions that does not decode
	loosePages []reference    // those of the code between functions

	labelTables map[uint64][]labelTable // by address
	tableLabels map[uint64]bool         // those that such tables count from
}

// reference is an address in a section of code or at its end, and the instruction or word that holds it.
type reference struct {
	target, by uint32
	kind       referenceKind
}

type referenceKind uint8

const (
	branchRef  referenceKind = iota // a direct call or branch
	accessRef                       // an operand whose bytes are read or written
	operandRef                      // an address that an instruction forms
	numberRef                       // an immediate of a fixed-address program, which may be no address
	pointerRef                      // a word that the loader relocates
	wordRef                         // any word of a fixed-address program, which may be no address
)

// codeSummary is what one piece of the original's code refers to.
type codeSummary struct {
	references      []reference // but for calls of entries, and branches within it that lead past any patch
	tables          []uint32    // the addresses of data that it forms, if it jumps indirectly
	calls           []uint32    // those whose flags are not plainly replaced afterwards
	loosePages      []reference // the pages that it forms for some use that is not seen
	labelTables     []labelTable
	jumpsIndirectly bool // and not through a fixed slot
	jumpsTwice      bool // in that way
	takesOwnAddress bool // as an operand
}

// surveyOriginal reads all the original's code and data once.
func (c *checker) surveyOriginal(ctx context.Context) error {
	for _, p := range c.before.Segments {
		if elf.ProgType(p.Type) == elf.PT_LOAD {
			c.referenced = append(c.referenced, newAddressSet(p.Vaddr, p.Vaddr+p.Filesz))
		}
	}
	for i := range c.before.Sections {
		if s := &c.before.Sections[i]; s.Executable() {
			c.oldCode = append(c.oldCode, s)
		}
	}
	c.surveyGaps()
	c.surveyRelocations()
	if !c.before.Movable() {
		c.surveyWords()
	}
	err := c.workers.Each(ctx, len(c.originals), func() func(int) error {
		var found codeSummary
		flow := c.newAddressFlow()
		return func(i int) error {
			c.surveyFunction(&c.originals[i], &found, flow)
			return nil
		}
	})
	c.indexLabelTables()
	return err
}

// surveyFunction gives a function its summary, if it decodes. found and flow are scratch space.
func (c *checker) surveyFunction(f *function, found *codeSummary, flow *addressFlow) {
	*found = codeSummary{references: found.references[:0], tables: found.tables[:0], calls: found.calls[:0]}
	decodes := c.surveyCode(f, found)
	whole := len(found.references)
	flow.survey(addressRange{f.start, f.end}, found)
	c.checkReferences(found.references)
	f.loosePages = found.loosePages
	if !decodes {
		f.paired = slices.Clone(found.references[whole:])
		return
	}
	f.summary = &codeSummary{references: slices.Clone(found.references), jumpsIndirectly: found.jumpsIndirectly}
	f.summary.labelTables = found.labelTables
	if found.jumpsIndirectly {
		f.summary.jumpsTwice = found.jumpsTwice
		isEntry := func(ref reference) bool { return ref.kind == operandRef && uint64(ref.target) == f.start }
		f.summary.takesOwnAddress = slices.ContainsFunc(found.references, isEntry)
		slices.Sort(found.tables)
		f.summary.tables = slices.Clone(slices.Compact(found.tables))
	}
	if f.goFunc == nil || f.goFunc.IsAssembly() {
		f.summary.calls = slices.Clone(found.calls)
	}
}

// surveyCode reports whether a function decodes to its end.
func (c *checker) surveyCode(f *function, found *codeSummary) bool {
	code := c.before.From(f.start)
	shortestWithAddress := math.MaxInt // among the plain instructions
	if !c.before.Movable() && f.goFunc == nil {
		shortestWithAddress = int(c.arch.Idioms.MinLenWithAddress)
	}
	var in instruction
	lastCall := uint32(0) // whose flags are still unchanged
	addr := f.start
	for addr < f.end {
		length := c.plain.Of(code)
		if length == 0 || lastCall != 0 || length >= shortestWithAddress {
			if !in.decode(c.arch, code, addr) {
				return false
			}
			length = int(in.Len)
			lastCall = found.trackCall(&in, lastCall)
			if in.Flow == isa.IndirectJump && !in.PCRelative() {
				found.jumpsTwice = found.jumpsIndirectly
				found.jumpsIndirectly = true
			}
			c.surveyOperands(&in, f, found)
		}
		addr += uint64(length)
		code = code[length:]
	}
	return addr == f.end
}

// trackCall returns the call whose flags are unchanged after an instruction, given the one before it, or zero.
// It lists that call if the instruction may use them or leaves the straight path.
func (s *codeSummary) trackCall(in *instruction, call uint32) uint32 {
	if call != 0 {
		effects := in.FlagEffects()
		switch {
		case effects.Reads != 0, in.Flow != isa.Next && in.Flow != isa.Return:
			s.calls = append(s.calls, call)
			call = 0
		case effects.Writes == isa.AllFlags, in.Flow == isa.Return:
			call = 0
		}
	}
	if in.Flow.IsCall() {
		return uint32(in.addr)
	}
	return call
}

func (c *checker) surveyOperands(in *instruction, f *function, found *codeSummary) {
	note := func(target uint64, kind referenceKind) { c.noteOperand(found, target, in.addr, kind) }
	switch {
	case in.Flow.Direct():
		target := in.target()
		// A patch may follow a branch marker.
		isInner := target >= f.start+c.arch.MaxLen+c.arch.PatchLen && target < f.end
		if target < elfimage.AddressLimit && !isInner && (in.Flow != isa.Call || c.insidePatch(target)) {
			found.references = append(found.references, reference{uint32(target), uint32(in.addr), branchRef})
		}
		return
	case in.Flow == isa.Trap, in.IsNop(): // their operands mean nothing
		return
	case formsPage(in): // see addressFlow
		return
	case in.PCRelative() && in.Has(isa.OnlyFormsAddress):
		note(in.target(), operandRef)
	case in.PCRelative():
		note(in.target(), accessRef)
	case !c.before.Movable() && c.mayBeAddress(uint64(in.Disp)) && !c.markReferenced(uint64(in.Disp)):
		found.tables = append(found.tables, uint32(in.Disp))
	}
	if !c.before.Movable() && c.mayBeAddress(uint64(in.Imm)) && in.Has(isa.FormsImmediate) {
		note(uint64(in.Imm), numberRef)
	}
}

// noteOperand records an address that the instruction at by names.
func (c *checker) noteOperand(found *codeSummary, target, by uint64, kind referenceKind) {
	switch {
	case kind != numberRef && c.isDropped(target):
		found.references = append(found.references, reference{uint32(target), uint32(by), accessRef})
	case c.markReferenced(target):
		found.references = append(found.references, reference{uint32(target), uint32(by), kind})
	case kind != accessRef:
		found.tables = append(found.tables, uint32(target))
	}
}

// mayBeAddress rules out numbers outside the file, and those within Go's code, whose inner addresses only tables hold.
func (c *checker) mayBeAddress(n uint64) bool {
	const lowest = 0x10000 // Linux maps nothing below
	return n >= lowest && n < c.oldEnd && (c.oldGo == nil || !c.oldGo.Code.Contains(n))
}

// markReferenced records that something holds an address, and reports whether that is in code or at its end.
func (c *checker) markReferenced(addr uint64) (isCode bool) {
	for _, set := range c.referenced {
		set.add(addr)
	}
	return c.touchesCode(addr)
}

func (c *checker) isReferenced(addr uint64) bool {
	return slices.ContainsFunc(c.referenced, func(set *addressSet) bool { return set.has(addr) })
}

func (c *checker) touchesCode(addr uint64) bool {
	return slices.ContainsFunc(c.oldCode, func(s *elfimage.Section) bool { return addr-s.Addr <= s.Size })
}

// surveyGaps reads the code between the functions, as far as it decodes.
func (c *checker) surveyGaps() {
	flow := c.newAddressFlow()
	for _, s := range c.oldCode {
		at := s.Addr
		for i := range c.originals {
			if f := &c.originals[i]; s.Contains(f.start) {
				c.surveyGap(at, f.start, flow)
				at = max(at, f.end)
			}
		}
		c.surveyGap(at, s.Addr+s.Size, flow)
	}
}

func (c *checker) surveyGap(start, end uint64, flow *addressFlow) {
	var found codeSummary
	var in instruction
	code := c.before.From(start)
	for addr := start; addr < end; {
		rest := code[addr-start : end-start]
		if padding := c.rules.PaddingLen(rest); padding > 0 {
			addr += uint64(padding)
			continue
		}
		if !in.decode(c.arch, rest, addr) {
			c.unreadGaps = append(c.unreadGaps, addressRange{start, end})
			return // it is data
		}
		c.surveyOperands(&in, &function{}, &found)
		addr = in.end()
	}
	if start < end {
		flow.survey(addressRange{start, end}, &found)
	}
	c.loosePages = append(c.loosePages, found.loosePages...)
	for _, ref := range found.references {
		if ref.kind != accessRef {
			c.references = append(c.references, ref)
		}
	}
}

func (c *checker) surveyRelocations() {
	for _, r := range c.before.Relocations {
		target, ok := c.before.Pointee(r)
		if !ok || c.replaced[r.Addr] {
			continue
		}
		isCode := c.markReferenced(target)
		if isCode && r.Type != c.arch.Relocations.JumpSlot {
			c.references = append(c.references, reference{uint32(target), uint32(r.Addr), pointerRef})
		}
	}
}

// surveyWords reads the data of a fixed-address program, where any word may be an address.
func (c *checker) surveyWords() {
	loadersSlot, _ := c.before.Tag(elf.DT_PLTGOT) // it holds the address of the dynamic section
	for i := range c.before.Sections {
		s := &c.before.Sections[i]
		if !isPlainData(s) {
			continue
		}
		data := c.before.Content(s)
		for at := -s.Addr % 8; at+8 <= uint64(len(data)); at += 8 {
			target := binary.LittleEndian.Uint64(data[at:])
			if s.Addr+at == loadersSlot || !c.mayBeAddress(target) {
				continue
			}
			isText := c.arch.PadsStrings && at >= 8 && isPrintable(data[at-8:at+uint64(bits.Len64(target)+7)/8])
			if isCode := c.markReferenced(target); isCode && !isText {
				c.references = append(c.references, reference{uint32(target), uint32(s.Addr + at), wordRef})
			}
		}
	}
}

func isPrintable(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b > '~' || b < ' ' && b != '\t' && b != '\n' })
}

func isPlainData(s *elfimage.Section) bool {
	tables := []string{elfimage.FrameSection, elfimage.FrameIndexSection, ".gcc_except_table", gotables.Section}
	isData := s.Loaded() && !s.Executable() && elf.SectionType(s.Type) == elf.SHT_PROGBITS
	return isData && !slices.Contains(tables, s.Name)
}

// allReferences yields those of the functions, and then the rest.
func (c *checker) allReferences(yield func(reference) bool) {
	each := func(references []reference) bool {
		return !slices.ContainsFunc(references, func(ref reference) bool { return !yield(ref) })
	}
	for i := range c.originals {
		if s := c.originals[i].summary; s != nil && !each(s.references) || !each(c.originals[i].paired) {
			return
		}
	}
	each(c.references)
}

// cases yields where a jump table leads, if one is at this address. It ends where something else is referenced.
func (c *checker) cases(table uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, known := range c.labelTables[table] {
			for target := range c.labelCases(known) {
				if !yield(target) {
					return
				}
			}
		}
		if len(c.labelTables[table]) > 0 {
			return
		}
		for slot, target := range c.rules.TableEntries(c.before, table, c.touchesCode) {
			if slot != table && c.isReferenced(slot) || !yield(target) {
				return
			}
		}
	}
}
