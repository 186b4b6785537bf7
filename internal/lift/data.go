package lift

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
)

// scanData records the pointers that data holds.
func (p *Program) scanData() {
	img := p.Image
	initAddr, _ := img.Tag(elf.DT_INIT)
	finiAddr, _ := img.Tag(elf.DT_FINI)
	for _, addr := range []uint64{img.Header.Entry, initAddr, finiAddr} {
		p.addPointer(addr)
	}
	for _, r := range img.Relocations {
		if p.Go != nil && p.Go.Fields().Contains(r.Addr) {
			continue
		}
		if addr, ok := img.Pointee(r); ok && r.Type != img.Arch.Relocations.JumpSlot {
			p.addDataPointer(r.Addr, addr, false)
		}
	}
	if img.Movable() {
		return
	}
	// With no relocations, any word may be a pointer.
	for i := range img.Sections {
		if s := &img.Sections[i]; holdsProgramData(s) {
			p.scanWords(s)
		}
	}
}

// scanWords records each aligned word of a section that looks like an address.
func (p *Program) scanWords(s *elfimage.Section) {
	data := p.Image.Content(s)
	for at := -s.Addr % pointerSize; at+pointerSize <= uint64(len(data)); at += pointerSize {
		word := binary.LittleEndian.Uint64(data[at:])
		switch {
		case !mayBeAddress(word) || p.isNoGoPointer(word):
		case p.Arch.PadsStrings && at >= pointerSize && isStringEnd(data[at-pointerSize:at+pointerSize]):
			p.addPointer(word)
		default:
			p.addDataPointer(s.Addr+at, word, true)
		}
	}
}

// isStringEnd reports whether two words are text that goes on into the second, and then zeros.
func isStringEnd(words []byte) bool {
	isBinary := func(b byte) bool { return (b < ' ' || b > '~') && b != '\n' && b != '\t' }
	return !slices.ContainsFunc(bytes.TrimRight(words, "\x00"), isBinary)
}

func (p *Program) addDataPointer(slot, addr uint64, mayBeNumber bool) {
	p.targets.add(addr)
	if !p.inCodeOrAtEnd(addr) {
		return
	}
	p.pointers.add(addr)
	if mayBeNumber || !p.isPlainSlot(slot) {
		p.frozen.add(addr)
	}
	ref := reference{target: uint32(addr), slot: uint32(slot), mayBeNumber: mayBeNumber}
	p.dataReferences = append(p.dataReferences, ref)
}

// holdsProgramData reports whether a section has data of the program's own, and not tables for an unwinder.
func holdsProgramData(s *elfimage.Section) bool {
	switch s.Name {
	case elfimage.FrameSection, elfimage.FrameIndexSection, ".gcc_except_table", gotables.Section:
		return false
	}
	switch elf.SectionType(s.Type) {
	case elf.SHT_PROGBITS, elf.SHT_INIT_ARRAY, elf.SHT_FINI_ARRAY, elf.SHT_PREINIT_ARRAY:
		return s.Loaded() && !s.Executable()
	}
	return false
}
