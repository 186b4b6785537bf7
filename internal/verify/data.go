package verify

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// addressRange is the addresses from start up to end.
type addressRange struct{ start, end uint64 }

// allowedChanges holds what may differ between the original's bytes and the output's, by the original's addresses.
type allowedChanges struct {
	excused    []addressRange
	words      map[uint64]bool // by their first byte
	symbols    addressRange    // the dynamic ones
	mayBeZeros bool
}

// excuse lets the bytes from start up to end differ.
func (a *allowedChanges) excuse(start, end uint64) {
	a.excused = append(a.excused, addressRange{start, end})
}

// excusePointer lets a word differ, and the addend of its relocation.
func (a *allowedChanges) excusePointer(img *elfimage.Image, addr uint64) {
	a.words[addr] = true
	for _, r := range img.RelocationsIn(addr, addr+8) {
		if r.AddendAt != 0 {
			a.words[uint64(r.AddendAt)] = true
		}
	}
}

// checkData shows that all the loaded bytes outside the code are the same, or have moved together with
// the headers and dynamic entries that lead to them.
func (c *checker) checkData(context.Context) error {
	id, idAddr := c.before.BuildID()
	if newID, _ := c.after.BuildID(); newID == nil || bytes.Equal(id, newID) {
		return violation(BadHeader, idAddr, "it has no build id of its own")
	}
	allowed := allowedChanges{words: map[uint64]bool{}}
	allowed.excuse(idAddr, idAddr+uint64(len(id)))
	if dynamic := c.before.Segment(elf.PT_DYNAMIC); dynamic != nil { // checkDynamic compares the entries
		const entrySize = 16
		size := uint64(max(len(c.before.Dynamic), len(c.after.Dynamic))+1) * entrySize
		allowed.excuse(dynamic.Vaddr, dynamic.Vaddr+size)
	}
	for addr := range c.replaced {
		allowed.excusePointer(c.before, addr)
	}
	for addr := range c.reaimedSlots {
		allowed.excusePointer(c.before, addr)
	}
	if addr, ok := c.before.Tag(elf.DT_SYMTAB); ok {
		if s := c.before.SectionAt(addr); s != nil && elf.SectionType(s.Type) == elf.SHT_DYNSYM {
			allowed.symbols = addressRange{addr, s.Addr + s.Size}
		}
	}
	if err := c.compareSections(&allowed); err != nil {
		return err
	}
	return c.compareGaps(allowed)
}

func (c *checker) compareSections(allowed *allowedChanges) error {
	for i := range c.before.Sections {
		old := &c.before.Sections[i]
		if !old.Loaded() || !old.InFile() || c.isDropped(old.Addr) && isReplaced(old) {
			continue
		}
		now, align := c.counterpart(old), max(old.Addralign, 1)
		if now == nil || now.Addr != old.Addr && !c.mayMove(old) || now.Addr%align != old.Addr%align {
			return violation(BadHeader, old.Addr, "the section "+old.Name+" is missing or has moved")
		}
		if old.Executable() {
			continue
		}
		if err := allowed.compare(c.before.Content(old), c.after.Content(now), old.Addr, now.Addr); err != nil {
			return err
		}
	}
	return nil
}

// compareGaps compares the bytes between the sections. Unless the loader reads some of them, they are free: the headers
// and what made way for them may lie there, and tools such as strip and objcopy clear them.
func (c *checker) compareGaps(allowed allowedChanges) error {
	if header, loaded := c.oldHeaderAddress(); loaded {
		allowed.excuse(header, header+uint64(binary.Size(c.before.Header)))
	}
	allowed.mayBeZeros = !c.loaderReadsGaps()
	holders := []*elfimage.Image{c.before}
	if allowed.mayBeZeros {
		holders = append(holders, c.after)
		allowed.excuse(c.tableAddress(), c.tableAddress()+c.tableSize())
	}
	for _, img := range holders {
		for i := range img.Sections {
			if s := &img.Sections[i]; s.Loaded() && s.InFile() && (img == c.before || c.isMovedOrNote(s)) {
				allowed.excuse(s.Addr, s.Addr+s.Size)
			}
		}
	}
	for _, r := range c.dropped {
		const padding = 8 // between two tables
		allowed.excuse(r.Start, (r.End+padding-1)&^(padding-1))
	}
	for _, p := range c.before.Segments {
		for addr := p.Vaddr; isLoad(p) && addr < p.Vaddr+p.Filesz; {
			old, now := c.before.From(addr), c.after.From(addr)
			// strip ends a segment with its last section. checkSegments has shown that no page is lost.
			if len(now) == 0 && allowed.mayBeZeros {
				now = []byte{0}
			}
			old = old[:min(len(old), max(len(now), 1))] // the output may have it in several segments
			if err := allowed.compare(old, now, addr, addr); err != nil {
				return err
			}
			addr += uint64(len(old))
		}
	}
	return nil
}

// loaderReadsGaps reports whether the original's headers lead to anything that no section holds.
func (c *checker) loaderReadsGaps() bool {
	for _, d := range c.before.Dynamic {
		if isTable(d) && !c.isEmptyTable(d) && c.before.SectionAt(d.Val) == nil {
			return true
		}
	}
	return slices.ContainsFunc(c.before.Segments, func(p elf.Prog64) bool {
		t := elf.ProgType(p.Type)
		isRead := t == elf.PT_INTERP || t == elf.PT_DYNAMIC || t == elf.PT_GNU_EH_FRAME
		return isRead && p.Filesz > 0 && c.before.SectionAt(p.Vaddr) == nil
	})
}

// compare checks the bytes that were at from against those that are now at to.
func (a *allowedChanges) compare(old, now []byte, from, to uint64) error {
	if len(now) < len(old) {
		return violation(StrayChange, to, "bytes of the original are missing")
	}
	for at := nextDifference(old, now, 0); at < len(old); at = nextDifference(old, now, at) {
		addr := from + uint64(at)
		if a.words[addr&^7] || a.isRenumbered(old, now, addr, at) {
			at++
			continue
		}
		i := slices.IndexFunc(a.excused, func(s addressRange) bool { return addr >= s.start && addr < s.end })
		switch {
		case i >= 0:
			at = int(min(a.excused[i].end-from, uint64(len(old))))
		case a.mayBeZeros && now[at] == 0:
			at++
		default:
			return violation(StrayChange, to+uint64(at), "a byte of data differs")
		}
	}
	return nil
}

// isRenumbered reports whether a byte is of a dynamic symbol's section index, and that names a section in both files.
// Loaders ask no more of it, and tools renumber the sections.
func (a *allowedChanges) isRenumbered(old, now []byte, addr uint64, at int) bool {
	const indexAt = 6
	within := int((addr-a.symbols.start)%symbolSize) - indexAt
	isIndex := addr >= a.symbols.start && addr < a.symbols.end && (within == 0 || within == 1)
	if !isIndex || at < within || at-within+2 > len(old) {
		return false
	}
	namesSection := func(table []byte) bool {
		index := elf.SectionIndex(binary.LittleEndian.Uint16(table[at-within:]))
		return index != elf.SHN_UNDEF && index < elf.SHN_LORESERVE
	}
	return namesSection(old) && namesSection(now)
}

// nextDifference returns the first index from at on where two slices differ, or at least the length of a.
func nextDifference(a, b []byte, at int) int {
	const stride = 64
	for at+stride <= len(a) && bytes.Equal(a[at:at+stride], b[at:at+stride]) {
		at += stride
	}
	for at < len(a) && a[at] == b[at] {
		at++
	}
	return at
}
