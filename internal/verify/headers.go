package verify

import (
	"context"
	"debug/elf"
	"encoding/binary"

	"github.com/temper-opt/temper/internal/object/origin"
)

// checkHeader shows that the ELF header says what it did, and leads to the program headers.
func (c *checker) checkHeader(context.Context) error {
	before, after := c.before.Header, c.after.Header
	if before.Ident != after.Ident || before.Type != after.Type || before.Machine != after.Machine ||
		before.Flags != after.Flags || before.Version != after.Version || before.Ehsize != after.Ehsize {
		return violation(BadHeader, 0, "the kind of file differs")
	}
	if before.Entry != after.Entry && (c.before.IsLibrary() || !c.isHook(after.Entry)) {
		return violation(BadHeader, after.Entry, "the entry point differs")
	}
	table := c.tableAddress()
	if offset, loaded := c.after.Offset(table, c.tableSize()); !loaded || offset != after.Phoff {
		return violation(BadHeader, table, "the program headers are not where Linux before 5.18 looks for them")
	}
	// Later kernels take the last segment that holds their offset.
	for _, p := range c.after.Segments {
		if isLoad(p) && after.Phoff-p.Off < p.Filesz && p.Vaddr+after.Phoff-p.Off != table {
			return violation(BadHeader, p.Vaddr, "the program headers are loaded at two addresses")
		}
	}
	return nil
}

// tableAddress returns where the program headers are, if they are as far from their offset as the first segment is.
func (c *checker) tableAddress() uint64 {
	first := c.after.Segment(elf.PT_LOAD)
	return first.Vaddr - first.Off + c.after.Header.Phoff
}

// oldHeaderAddress returns where the original loads its ELF header, if it does.
func (c *checker) oldHeaderAddress() (addr uint64, loaded bool) {
	for _, p := range c.before.Segments {
		if isLoad(p) && p.Off == 0 && p.Filesz >= uint64(binary.Size(c.before.Header)) {
			return p.Vaddr, true
		}
	}
	return 0, false
}

// checkOldHeader shows that the header at the original's first address leads to the same program headers.
func (c *checker) checkOldHeader(context.Context) error {
	oldBase, loaded := c.oldHeaderAddress()
	if !loaded || c.excusesOldHeader() {
		return nil
	}
	after := c.after.Header
	var named elf.Header64
	_, err := binary.Decode(c.after.From(oldBase), binary.LittleEndian, &named)
	if err != nil || named.Ident != after.Ident || oldBase+named.Phoff != c.tableAddress() ||
		named.Phnum != after.Phnum || named.Phentsize != after.Phentsize {
		const detail = "the header that __ehdr_start names does not lead to the program headers in force"
		return violation(BadHeader, oldBase, detail)
	}
	return nil
}

func (c *checker) tableSize() uint64 {
	return uint64(c.after.Header.Phnum) * uint64(c.after.Header.Phentsize)
}

// isHook reports whether an address is the start of the routine that sets up a counting copy.
func (c *checker) isHook(addr uint64) bool {
	hook := c.after.Section(origin.HookSection)
	return c.counters != nil && hook != nil && hook.Addr == addr && c.allows(addr, hook.Size, elf.PF_X)
}
