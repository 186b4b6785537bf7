package verify

import (
	"bytes"
	"context"
	"debug/elf"
	"slices"
)

// checkDynamic shows that the dynamic section differs only where it follows a table, or starts a counting copy.
func (c *checker) checkDynamic(context.Context) error {
	before, after := c.before.Dynamic, c.after.Dynamic
	_, hadInit := c.before.Tag(elf.DT_INIT)
	for i := range max(len(before), len(after)) {
		var old, now elf.Dyn64
		if i < len(before) {
			old = before[i]
		}
		if i < len(after) {
			now = after[i]
		}
		if c.isLongerHash(old, now) {
			continue
		}
		if isTable(old) && !c.isEmptyTable(old) {
			old.Val = c.movedTo(old.Val)
		}
		switch elf.DynTag(old.Tag) {
		case elf.DT_RELA:
			if now.Tag == old.Tag && c.isLongerCopy(before[i].Val, now.Val) {
				continue
			}
		case elf.DT_RELASZ:
			old.Val = now.Val // checkRelocations compares the entries
		case elf.DT_INIT, elf.DT_NULL, elf.DT_RELACOUNT, elf.DT_SYMENT:
			if elf.DynTag(now.Tag) == elf.DT_INIT && c.isHook(now.Val) && hadInit == (now.Tag == old.Tag) {
				continue
			}
		}
		if now != old {
			return violation(BadHeader, old.Val, "the dynamic entry "+elf.DynTag(old.Tag).String()+" differs")
		}
	}
	return nil
}

// isLongerCopy reports whether the relocations at a new address start as those that are left at the old one, which
// checkData has compared.
func (c *checker) isLongerCopy(old, now uint64) bool {
	size, _ := c.before.Tag(elf.DT_RELASZ)
	left := c.after.From(old)
	return now >= c.oldEnd && size <= uint64(len(left)) && (size == 0 || c.movedTo(old) == old) &&
		bytes.HasPrefix(c.after.From(now), left[:size])
}

// isTable reports whether a dynamic entry leads to a table that may move.
func isTable(d elf.Dyn64) bool {
	const tagRELR = 36
	switch elf.DynTag(d.Tag) {
	case elf.DT_HASH, elf.DT_GNU_HASH, elf.DT_SYMTAB, elf.DT_STRTAB, elf.DT_VERSYM, elf.DT_VERNEED, elf.DT_VERDEF,
		elf.DT_RELA, elf.DT_JMPREL, tagRELR:
		return true
	}
	return false
}

// checkTableOrder shows that the tables keep their order, and the symbols their distance from their names.
// Clang's control-flow integrity and glibc's dladdr may count the symbols by it.
func (c *checker) checkTableOrder(context.Context) error {
	if c.excusesTableOrder() {
		return nil
	}
	var tables []uint64
	for i, d := range c.before.Dynamic {
		// These two may have made way for added symbols.
		hasMoreVersions := elf.DynTag(d.Tag) == elf.DT_VERSYM && c.addedSymbolBytes() > 0
		isExtended := hasMoreVersions || c.isLongerHash(d, c.after.Dynamic[i])
		if isTable(d) && !c.isEmptyTable(d) && !isExtended {
			tables = append(tables, d.Val)
		}
	}
	slices.Sort(tables)
	for i := 1; i < len(tables); i++ {
		if c.movedTo(tables[i]) < c.movedTo(tables[i-1]) {
			return violation(BadHeader, tables[i], "the dynamic tables are in another order")
		}
	}
	symbols, _ := c.before.Tag(elf.DT_SYMTAB)
	names, _ := c.before.Tag(elf.DT_STRTAB)
	_, wereTogether := c.before.Offset(symbols, names-symbols)
	_, areTogether := c.after.Offset(c.movedTo(symbols), c.movedTo(names)-c.movedTo(symbols))
	if wereTogether && (!areTogether || c.movedTo(names)-c.movedTo(symbols) > names-symbols+c.addedSymbolBytes()) {
		return violation(BadHeader, symbols, "the dynamic symbols have moved away from their names")
	}
	return nil
}

// isEmptyTable reports whether a table of relocations has no entries, so that its address means nothing.
func (c *checker) isEmptyTable(d elf.Dyn64) bool {
	var sizeTag elf.DynTag
	switch elf.DynTag(d.Tag) {
	case elf.DT_RELA:
		sizeTag = elf.DT_RELASZ
	case elf.DT_JMPREL:
		sizeTag = elf.DT_PLTRELSZ
	default:
		return false
	}
	size, _ := c.before.Tag(sizeTag)
	return size == 0
}

// checkRelocations shows that the loader writes what it did, but for re-aimed pointers, Go's replaced words and those
// of new memory, and that nothing that it writes or exports leads to a table that is gone.
func (c *checker) checkRelocations(context.Context) error {
	before := c.before.Relocations
	if len(c.after.Relocations) < len(before) {
		return violation(BadHeader, 0, "relocations are missing")
	}
	for i, old := range before {
		now := c.after.Relocations[i]
		isReplaced := c.replaced[old.Addr]
		old.AddendAt = now.AddendAt
		if isReplaced || c.reaimedSlots[old.Addr] {
			old.Addend = now.Addend
		}
		leadsToDropped := now.Type == c.arch.Relocations.Relative && !isReplaced && c.isDropped(now.Addend)
		if old != now || c.isDropped(now.Addr) || leadsToDropped {
			return violation(BadHeader, now.Addr, "a relocation differs, or leads to a table that is gone")
		}
	}
	for _, added := range c.after.Relocations[len(before):] {
		inCounters := c.counters != nil && c.counters.Contains(added.Addr)
		if added.Type != c.arch.Relocations.Relative || !c.allows(added.Addr, 8, elf.PF_W) || inCounters {
			return violation(BadHeader, added.Addr, "a relocation is new")
		}
	}
	return nil
}
