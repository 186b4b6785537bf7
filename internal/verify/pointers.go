package verify

import (
	"context"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// reaiming holds the words of a native program's data that now lead to a copy.
type reaiming struct {
	reaimedSlots map[uint64]bool
	reaimedTo    map[uint64]uint64 // by the address that such words held
	// labels has, ascending, the slots that held an address other than an entry.
	labels     []uint64
	copiedCode *addressSet // nil until isKeptCall needs it
}

// findReaimedSlots finds the relative relocations that have another addend. The steps after it show that they may.
func (c *checker) findReaimedSlots(context.Context) error {
	c.reaimedSlots, c.reaimedTo = map[uint64]bool{}, map[uint64]uint64{}
	if !c.before.Movable() || c.oldGo != nil {
		return nil
	}
	for i, old := range c.before.Relocations[:min(len(c.before.Relocations), len(c.after.Relocations))] {
		now := c.after.Relocations[i]
		if now.Addend == old.Addend || now.Addend < c.oldEnd {
			continue
		}
		_, isRelative := c.before.Pointer(old.Addr)
		if s := c.before.SectionAt(old.Addr); isRelative && old.Addr%8 == 0 && s != nil && isPlainData(s) {
			c.reaimedSlots[old.Addr] = true
		}
	}
	c.report.Pointers = len(c.reaimedSlots)
	return nil
}

// checkReaimedPointers shows that each changed word leads to the same work, and that two of them are equal exactly if
// they were.
func (c *checker) checkReaimedPointers(context.Context) error {
	reaimedFrom := map[uint64]uint64{}
	for _, slot := range slices.Sorted(maps.Keys(c.reaimedSlots)) {
		old, _ := c.before.Pointer(slot)
		now, _ := c.after.Pointer(slot)
		f := c.copiedNativeAt(old)
		if f == nil {
			return violation(BadPointer, slot, "it led to no function that has a copy")
		}
		isEntry := old == f.start && !c.startsMidFrame(f)
		if !isEntry {
			c.labels = append(c.labels, slot)
		}
		if c.reaimedTo[old] == now {
			continue
		}
		if c.reaimedTo[old] != 0 || reaimedFrom[now] != 0 {
			c.blame(violation(BadPointer, slot, "it compares with another pointer as it did not before"), old)
		}
		c.reaimedTo[old], reaimedFrom[now] = now, old
		c.blame(c.checkPointee(slot, old, now), old)
		if isEntry {
			c.blame(c.checkEntryPointer(slot, f, now), old)
		}
	}
	return nil
}

// checkPointee shows that an indirect call or jump to the new address does what one to the old did.
func (c *checker) checkPointee(slot, old, now uint64) error {
	in, isInstruction := c.newAt(now, 0)
	if !isInstruction {
		return violation(BadPointer, slot, "it leads to no instruction")
	}
	c.entered.add(now)
	t := transfer{kind: BadPointer, from: slot, to: now, old: old, isIndirect: true}
	if first, ok := c.oldAt(old); ok && first.IsBranchMarker() && !in.IsBranchMarker() {
		return t.wrong("it leads to no branch marker")
	}
	_, err := c.follow(t)
	return err
}

// checkEntryPointer shows that a function's new address has as many free low bits as the old one could promise, and
// that nothing is stored before the old one for a caller to read.
func (c *checker) checkEntryPointer(slot uint64, f *function, now uint64) error {
	section := c.before.SectionAt(f.start)
	if section == nil || now%min(f.start&-f.start, max(section.Addralign, 1)) != 0 {
		return violation(BadPointer, slot, "it is less aligned than before")
	}
	addr := section.Addr
	next, _ := slices.BinarySearchFunc(c.originals, f.start, func(g function, addr uint64) int {
		return int(int64(g.start - addr))
	})
	if next > 0 {
		addr = max(addr, c.originals[next-1].end)
	}
	for addr < f.start {
		in, ok := c.oldAt(addr)
		if !ok || !in.IsPadding() {
			return violation(BadPointer, slot, "its function has data before its entry")
		}
		addr = in.end()
	}
	return nil
}

// checkHolders shows that nothing but the changed words holds an address that they held.
func (c *checker) checkHolders(context.Context) error {
	if len(c.reaimedSlots) == 0 {
		return nil
	}
	for ref := range c.allReferences {
		if ref.kind == operandRef || ref.kind == accessRef {
			c.checkNotReaimed(uint64(ref.target), uint64(ref.by))
		}
	}
	for _, s := range c.oldCode {
		c.checkDistancesFromGOT(s)
	}
	c.checkLoadersHolders()
	if c.formsAddressesInSteps() {
		c.checkPages()
	}
	for i := range c.originals {
		if f := &c.originals[i]; f.summary == nil {
			c.checkUnreadHolders(addressRange{f.start, f.end})
		}
	}
	for _, gap := range c.unreadGaps {
		c.checkUnreadHolders(gap)
	}
	for i := range c.before.Sections {
		if s := &c.before.Sections[i]; isPlainData(s) {
			c.checkDistances(s)
		}
	}
	return nil
}

// checkNotReaimed blames the function at addr if its pointers were changed, since what stands at holder was not.
func (c *checker) checkNotReaimed(addr, holder uint64) {
	if c.reaimedTo[addr] != 0 {
		detail := fmt.Sprintf("pointers to %#x were changed, but this still holds that address", addr)
		c.blame(violation(BadPointer, holder, detail), addr)
	}
}

// checkLoadersHolders looks at the addresses that the loader and the unwinder hand out.
func (c *checker) checkLoadersHolders() {
	for _, r := range c.before.Relocations {
		if addr, ok := c.before.Pointee(r); ok && !c.reaimedSlots[r.Addr] {
			c.checkNotReaimed(addr, r.Addr)
		}
	}
	for _, s := range c.before.DynSymbols {
		if s.Defined() && s.Type() != elf.STT_TLS {
			c.checkNotReaimed(s.Value, s.Value)
		}
	}
	initAddr, _ := c.before.Tag(elf.DT_INIT)
	finiAddr, _ := c.before.Tag(elf.DT_FINI)
	for _, addr := range []uint64{c.before.Header.Entry, initAddr, finiAddr} {
		c.checkNotReaimed(addr, addr)
	}
	for i := range c.oldFrames.CIEs {
		slot := c.oldFrames.CIEs[i].Personality
		routine, _ := c.before.Pointer(slot)
		c.checkNotReaimed(slot, slot)
		c.checkNotReaimed(routine, slot)
	}
}

// checkUnreadHolders looks at code whose instructions are not known, by decoding wherever one may start.
func (c *checker) checkUnreadHolders(code addressRange) {
	step := c.arch.PCQuantum
	for addr := elfimage.AlignUp(code.start, step); addr < code.end && c.touchesCode(addr); addr += step {
		in, ok := c.oldAt(addr)
		if ok && in.PCRelative() && in.Has(isa.OnlyFormsAddress) && !in.IsNop() && in.Ref.Kind != isa.Page21 {
			c.checkNotReaimed(in.target(), addr)
		}
	}
}

// checkDistances looks at the 32-bit words of a section, as distances from themselves, and as entries of a table of
// distances to functions, which count from its start.
func (c *checker) checkDistances(s *elfimage.Section) {
	data := c.before.Content(s)
	var table uint64 // the latest address that is referred to, while all the words since have led to functions
	for at := -s.Addr % 4; at+4 <= uint64(len(data)); at += 4 {
		here := s.Addr + at
		distance := uint64(int32(binary.LittleEndian.Uint32(data[at:])))
		if c.isReferenced(here) {
			table = here
		}
		if distance == 0 {
			continue
		}
		if c.touchesCode(here + distance) {
			c.checkNotReaimed(here+distance, here)
		}
		if table == 0 {
			continue
		}
		if f := c.oldFunctionAt(table + distance); f != nil && f.start == table+distance {
			c.checkNotReaimed(f.start, here)
		} else {
			table = 0
		}
	}
}

// checkDistancesFromGOT looks at any 8 bytes of code as a constant that the large code model adds to the GOT's address.
func (c *checker) checkDistancesFromGOT(s *elfimage.Section) {
	code, bases := c.before.Content(s), c.before.GOTBases()
	for at := range max(len(code)-7, 0) {
		distance := binary.LittleEndian.Uint64(code[at:])
		if distance >= c.oldEnd && -distance >= c.oldEnd {
			continue
		}
		for _, base := range bases {
			if c.touchesCode(base + distance) {
				c.checkNotReaimed(base+distance, s.Addr+uint64(at))
			}
		}
	}
}
