package elfimage

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
)

// dladdr, and with it backtrace_symbols, knows only the dynamic symbols. So each piece of an exported function's copy
// gets one more, a label. No lookup by name may ever find a label, for which there are three safeguards:
//
//   - Labels follow .dynsym, outside of its section. Linkers and nm go by the section, and dladdr by the hash table.
//   - The loader gets a longer hash table, in which dladdr walks over the labels, but no name leads to them. The old
//     table keeps its section, so a tool that moves sections, as patchelf does, returns to a file without labels.
//   - A label is undefined and weak, so whoever lists the loaded symbols takes it for an import. dladdr goes by its
//     address and size all the same, in glibc and in musl.

// The sections that hold the labels, their versions and the longer hash tables.
const (
	LabelSection        = ".temper.dynsym"
	LabelVersionSection = ".temper.gnu.version"
	gnuHashSection      = ".temper.gnu.hash"
	sysvHashSection     = ".temper.hash"
)

const (
	hashWordSize = 4
	versionSize  = 2
	endsChain    = 1 // the bit that does so in a GNU hash table
)

// Label gives new code the name of a dynamic symbol.
type Label struct {
	Start, End uint64
	Symbol     int // an index in Image.DynSymbols
}

// AddLabels makes dladdr name new code. They are left out if the dynamic tables cannot be extended.
func (w *Writer) AddLabels(labels []Label) { w.labels = labels }

// Labels returns the labels of a file that a Writer has made.
func (img *Image) Labels() []Symbol {
	labels, symbols := img.Section(LabelSection), img.sectionOfType(elf.SHT_DYNSYM)
	if labels == nil || symbols == nil {
		return nil
	}
	table := *labels
	table.Link = symbols.Link
	found, err := img.readSymbolTable(&table)
	if err != nil {
		return nil
	}
	return found
}

// extendSymbols puts the labels after the dynamic symbols, and gives the loader hash tables that reach them.
func (w *Writer) extendSymbols(tables []*part) {
	symbols, versions := tableOf(tables, elf.DT_SYMTAB), tableOf(tables, elf.DT_VERSYM)
	count := len(w.img.DynSymbols)
	if len(w.labels) == 0 || symbols == nil || len(symbols.data) != count*symbolSize ||
		versions != nil && len(versions.data) != count*versionSize {
		return
	}
	moving := []*part{symbols, versions}
	if w.img.hasSymbolsByNames() {
		moving = append(moving, tableOf(tables, elf.DT_STRTAB))
	}
	first := slices.IndexFunc(tables, func(p *part) bool { return slices.Contains(moving, p) })
	hashes, ok := w.longerHashTables(tables)
	if !ok || slices.ContainsFunc(tables[first:], (*part).isFixed) {
		return
	}

	for _, p := range tables {
		p.mustMove = slices.Contains(moving, p)
	}
	symbols.tail = tail{LabelSection, encodeLabels(w.labels, symbols.data)}
	if versions != nil {
		const global = 1
		versions.tail = tail{LabelVersionSection, bytes.Repeat([]byte{global, 0}, len(w.labels))}
	}
	for _, h := range hashes {
		h.old.retired = true
		w.setDynamic(w.img.tagIndex(h.old.tag), h.old.tag, w.Add(h.name, elf.PF_R, 8).Fill(h.data).Addr)
	}
}

func tableOf(tables []*part, tag elf.DynTag) *part {
	if i := slices.IndexFunc(tables, func(p *part) bool { return p.tag == tag }); i >= 0 {
		return tables[i]
	}
	return nil
}

// encodeLabels returns the entries that follow a table of symbols. They share its names.
func encodeLabels(labels []Label, symbols []byte) []byte {
	const nameSize = 4
	b := make([]byte, 0, len(labels)*symbolSize)
	for _, l := range labels {
		b = append(b, symbols[l.Symbol*symbolSize:][:nameSize]...)
		b = append(b, elf.ST_INFO(elf.STB_WEAK, elf.STT_FUNC), byte(elf.STV_DEFAULT))
		b = binary.LittleEndian.AppendUint16(b, uint16(elf.SHN_UNDEF))
		b = binary.LittleEndian.AppendUint64(b, l.Start)
		b = binary.LittleEndian.AppendUint64(b, l.End-l.Start)
	}
	return b
}

// longerHash is a hash table that takes an old one's place.
type longerHash struct {
	old  *part
	name string
	data []byte
}

// longerHashTables returns those by which dladdr counts, and whether all could be made. Given both kinds, glibc goes by
// GNU's and musl by the other. That one stays as it is for glibc, since llvm-readelf warns of a longer one.
func (w *Writer) longerHashTables(tables []*part) (hashes []longerHash, ok bool) {
	gnu, sysv, names := tableOf(tables, elf.DT_GNU_HASH), tableOf(tables, elf.DT_HASH), tableOf(tables, elf.DT_STRTAB)
	if gnu != nil {
		hashes = append(hashes, longerHash{gnu, gnuHashSection, w.longerGNUHash(gnu.data)})
	}
	isForGlibc := names != nil && bytes.Contains(names.data, []byte("GLIBC_"))
	if sysv != nil && (gnu == nil || !isForGlibc) {
		hashes = append(hashes, longerHash{sysv, sysvHashSection, w.longerSysVHash(sysv.data)})
	}
	isUnusable := func(h longerHash) bool { return h.data == nil || h.old.fixed }
	return hashes, len(hashes) > 0 && !slices.ContainsFunc(hashes, isUnusable)
}

// longerGNUHash lets the last chain run on over the labels, or returns nil if the last symbol ends no chain.
// A lookup wants both the hash and the name to match, and a label has the wrong hash for its name.
func (w *Writer) longerGNUHash(table []byte) []byte {
	var header struct{ Buckets, FirstSymbol, FilterWords, Shift uint32 }
	headerSize, err := binary.Decode(table, binary.LittleEndian, &header)
	count := len(w.img.DynSymbols)
	buckets := headerSize + 8*int(header.FilterWords)
	chains := buckets + hashWordSize*int(header.Buckets)
	end := chains + hashWordSize*(count-int(header.FirstSymbol))
	if err != nil || end <= chains || end > len(table) || table[end-hashWordSize]&endsChain == 0 {
		return nil
	}
	longer := slices.Clone(table[:end])
	longer[end-hashWordSize] &^= endsChain
	for _, l := range w.labels {
		longer = binary.LittleEndian.AppendUint32(longer, ^gnuHash(w.img.DynSymbols[l.Symbol].Name)&^endsChain)
	}
	longer[len(longer)-hashWordSize] |= endsChain
	return longer
}

func gnuHash(name string) uint32 {
	h := uint32(5381)
	for _, c := range []byte(name) {
		h = h*33 + uint32(c)
	}
	return h
}

// longerSysVHash counts the labels too, and puts them in no chain. It returns nil if the table has another count.
func (w *Writer) longerSysVHash(table []byte) []byte {
	var header struct{ Buckets, Symbols uint32 }
	headerSize, err := binary.Decode(table, binary.LittleEndian, &header)
	count := len(w.img.DynSymbols)
	end := headerSize + hashWordSize*(int(header.Buckets)+count)
	if err != nil || int(header.Symbols) != count || end > len(table) {
		return nil
	}
	longer := slices.Concat(table[:end], make([]byte, hashWordSize*len(w.labels)))
	binary.LittleEndian.PutUint32(longer[hashWordSize:], uint32(count+len(w.labels)))
	return longer
}
