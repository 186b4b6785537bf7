package verify

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

const symbolSize = 24

// isLongerHash reports whether a dynamic entry leads to a new hash table, which checkAddedSymbols reads.
func (c *checker) isLongerHash(old, now elf.Dyn64) bool {
	tag := elf.DynTag(old.Tag)
	return (tag == elf.DT_GNU_HASH || tag == elf.DT_HASH) && now.Tag == old.Tag && now.Val != c.movedTo(old.Val) &&
		c.before.SectionAt(old.Val) != nil && c.after.Constant(now.Val, 1) && now.Val >= c.oldEnd
}

// addedSymbolBytes returns how much the sections hold that follow the dynamic symbols and their versions.
func (c *checker) addedSymbolBytes() (size uint64) {
	for _, name := range []string{elfimage.LabelSection, elfimage.LabelVersionSection} {
		size += elfimage.AlignUp(uint64(len(c.after.Content(c.after.Section(name)))), 8)
	}
	return size
}

// checkAddedSymbols shows that a lookup by name finds what it did, although dladdr finds more symbols. Each of those
// lies in new code, and is undefined for whoever lists them.
func (c *checker) checkAddedSymbols(context.Context) error {
	added, err := c.readAddedSymbols()
	if err != nil {
		return err
	}
	for i, old := range c.before.Dynamic {
		now := c.after.Dynamic[i]
		if !c.isLongerHash(old, now) {
			continue
		}
		extends := c.extendsGNUHash
		if elf.DynTag(old.Tag) == elf.DT_HASH {
			extends = c.extendsSysVHash
		}
		if len(added) == 0 || !extends(c.before.From(old.Val), c.after.From(now.Val), added) {
			return violation(BadHeader, now.Val, "a hash table leads a name to another symbol than before")
		}
	}
	return nil
}

// readAddedSymbols returns the name of each symbol that follows the old ones.
func (c *checker) readAddedSymbols() (names [][]byte, err error) {
	section := c.after.Section(elfimage.LabelSection)
	if section == nil {
		return nil, nil
	}
	table, _ := c.after.Tag(elf.DT_SYMTAB)
	strings, _ := c.after.Tag(elf.DT_STRTAB)
	stringsSize, _ := c.after.Tag(elf.DT_STRSZ)
	text := c.after.From(strings)
	text = text[:min(stringsSize, uint64(len(text)))]
	addr := table + uint64(len(c.before.DynSymbols))*symbolSize
	symbols := make([]elf.Sym64, len(c.after.Content(section))/symbolSize)
	if _, err := binary.Decode(c.after.From(addr), binary.LittleEndian, symbols); err != nil || section.Addr != addr {
		return nil, violation(BadHeader, addr, "the added dynamic symbols do not follow the old ones")
	}
	for _, s := range symbols {
		name, _, ends := bytes.Cut(text[min(int(s.Name), len(text)):], []byte{0})
		isImport := s.Info == elf.ST_INFO(elf.STB_WEAK, elf.STT_FUNC) && elf.SectionIndex(s.Shndx) == elf.SHN_UNDEF
		inNewCode := s.Size < elfimage.AddressLimit && c.allows(s.Value, s.Size, elf.PF_X)
		if !ends || !isImport || !inNewCode {
			return nil, violation(BadHeader, s.Value, "an added dynamic symbol is more than a name for new code")
		}
		names = append(names, name)
	}
	return names, nil
}

// extendsGNUHash reports whether a table is the old one, except that its last chain goes on over the added symbols and
// has a wrong hash for each. The lowest bit of a chain's word marks its end, and the others are those of the hash.
func (c *checker) extendsGNUHash(old, now []byte, added [][]byte) bool {
	var header struct{ Buckets, FirstSymbol, FilterWords, Shift uint32 }
	if _, err := binary.Decode(old, binary.LittleEndian, &header); err != nil {
		return false
	}
	hashed := len(c.before.DynSymbols) - int(header.FirstSymbol)
	last := binary.Size(header) + 8*int(header.FilterWords) + 4*(int(header.Buckets)+hashed-1)
	if hashed <= 0 || last+4 > len(old) || last+4+4*len(added) > len(now) || !bytes.Equal(old[:last], now[:last]) {
		return false
	}
	if word := binary.LittleEndian.Uint32(old[last:]); word&1 == 0 || binary.LittleEndian.Uint32(now[last:]) != word-1 {
		return false
	}
	for i, name := range added {
		hash := uint32(5381)
		for _, b := range name {
			hash += hash<<5 + uint32(b)
		}
		word := binary.LittleEndian.Uint32(now[last+4+4*i:])
		if word>>1 == hash>>1 || (word&1 == 1) != (i == len(added)-1) {
			return false
		}
	}
	return true
}

// extendsSysVHash reports whether a table has the old buckets and chains, which lead to no added symbol, and counts
// those too.
func (c *checker) extendsSysVHash(old, now []byte, added [][]byte) bool {
	const headerSize = 8
	if len(old) < headerSize || len(now) < headerSize {
		return false
	}
	buckets, count := binary.LittleEndian.Uint32(old), len(c.before.DynSymbols)
	end := headerSize + 4*(int(buckets)+count)
	return end <= len(old) && end+4*len(added) <= len(now) && bytes.Equal(old[headerSize:end], now[headerSize:end]) &&
		binary.LittleEndian.Uint32(now) == buckets && int(binary.LittleEndian.Uint32(now[4:])) == count+len(added)
}
