package elfimage

import (
	"cmp"
	"debug/elf"
	"errors"
	"slices"
)

// front is the new plan for the start of the file.
//
// The program header table has to grow where it is, right after the ELF header: GNU strip breaks a file that
// has it anywhere else, and older kernels look for it only there. So the notes and the interpreter's name
// slide up, staying in the first page, where core dumps look for the build id. They get their room from
// tables that only the dynamic section points to, which are evicted to a new segment.
// A fixed-address program with no such table gets a new first page instead.
type front struct {
	base    uint64 // address of the ELF header
	shift   uint64 // how far the old contents move in the file: a page or nothing
	end     uint64 // file offset after the last slid part
	slid    []*part
	evicted []*part
	newNote *part // the build id of a program that had none; also in slid
}

// part is a range of the old file that moves as one.
type part struct {
	from, to, toOffset, align uint64
	data                      []byte
	extra                     []byte     // what an evicted table grows by
	tag                       elf.DynTag // the dynamic entry that points to it, for a table
}

const (
	buildIDSize = 20
	// lowestBase keeps a program clear of the addresses that Linux refuses to map (vm.mmap_min_addr).
	lowestBase = 0x10000
)

func (w *Writer) planFront() (*front, error) {
	first := w.img.Segment(elf.PT_LOAD)
	if first.Off != 0 || first.Filesz < headerSize {
		return nil, errors.New("it does not load its own ELF header, so no segment can be added; link it without -N, -n or a linker script")
	}
	f := &front{base: first.Vaddr}
	if id, _ := w.img.BuildID(); id == nil {
		f.newNote = &part{align: 4, data: appendNote(nil, note{owner: "GNU", kind: noteBuildID, description: make([]byte, buildIDSize)})}
		f.slid = append(f.slid, f.newNote)
	}
	tableEnd := headerSize + uint64(w.segmentCount())*segmentHeaderSize
	if w.makeRoom(f, tableEnd) {
		return f, nil
	}
	if !w.img.Movable() && f.base >= lowestBase+PageSize && f.base%PageSize == 0 {
		f.base, f.shift, f.evicted = f.base-PageSize, PageSize, nil
		if f.pack(tableEnd); f.end <= PageSize {
			return f, nil
		}
	}
	return nil, errors.New("there is no room for more program headers; link it with the linker's own script")
}

// pack places the slid parts after the table.
func (f *front) pack(tableEnd uint64) {
	f.end = tableEnd
	for _, p := range f.slid {
		p.toOffset = alignUp(f.end, p.align)
		p.to, f.end = f.base+p.toOffset, p.toOffset+uint64(len(p.data))
	}
}

// makeRoom takes parts from the start of the file until the table and the slid ones fit.
func (w *Writer) makeRoom(f *front, tableEnd uint64) bool {
	img := w.img
	first, limit := img.Segment(elf.PT_LOAD), uint64(len(img.Data))
	for _, p := range img.Segments {
		if isLoad(p) && p.Vaddr > first.Vaddr { // the first segment may grow, but not into another
			limit = min(limit, max(first.Filesz, min(p.Off, p.Vaddr&^(PageSize-1)-f.base)))
		}
	}
	if first.Memsz > first.Filesz {
		limit = first.Filesz
	}
	var inOrder []*Section
	for i := range img.Sections {
		if s := &img.Sections[i]; s.Loaded() && s.InFile() && s.Off < limit {
			inOrder = append(inOrder, s)
		}
	}
	slices.SortStableFunc(inOrder, func(a, b *Section) int { return cmp.Compare(a.Off, b.Off) })

	var taken uint64
	for _, s := range inOrder {
		if s.Addr < taken {
			continue
		}
		if f.pack(tableEnd); f.end <= s.Off {
			return true
		}
		p := img.movablePart(s)
		if p == nil && s.Size == 0 { // such as .rela.dyn, when all its entries are packed
			continue
		}
		if p == nil {
			return false
		}
		if taken = p.from + uint64(len(p.data)); w.referenced(p.from, taken) {
			return false
		}
		if p.tag == elf.DT_NULL {
			f.slid = append(f.slid, p)
		} else {
			f.evicted = append(f.evicted, p)
		}
	}
	f.pack(tableEnd)
	return f.end <= limit
}

// movablePart returns the part that starts with section s, if only headers or the dynamic section point to it.
func (img *Image) movablePart(s *Section) *part {
	if s.Addralign > PageSize { // the padding would be written out
		return nil
	}
	p := &part{from: s.Addr, align: s.Addralign, data: img.Content(s)}
	found := s.is(elf.SHT_NOTE)
	for _, segment := range img.Segments {
		if t := elf.ProgType(segment.Type); (t == elf.PT_NOTE || t == elf.PT_INTERP) && segment.Off == s.Off {
			p.data, p.align, found = img.Data[s.Off:s.Off+max(s.Size, segment.Filesz)], max(p.align, min(segment.Align, 8)), true
		}
	}
	if found {
		if img.holdsRelativeNote(p.from, uint64(len(p.data))) {
			return nil
		}
		return p
	}
	for _, table := range []struct {
		kind      elf.SectionType
		tag, size elf.DynTag
	}{
		{elf.SHT_HASH, elf.DT_HASH, 0}, {elf.SHT_GNU_HASH, elf.DT_GNU_HASH, 0}, {elf.SHT_DYNSYM, elf.DT_SYMTAB, 0},
		{elf.SHT_STRTAB, elf.DT_STRTAB, 0}, {elf.SHT_GNU_VERSYM, elf.DT_VERSYM, 0},
		{elf.SHT_GNU_VERNEED, elf.DT_VERNEED, 0}, {elf.SHT_GNU_VERDEF, elf.DT_VERDEF, 0},
		{elf.SHT_RELA, elf.DT_RELA, elf.DT_RELASZ}, {elf.SHT_RELA, elf.DT_JMPREL, elf.DT_PLTRELSZ}, {typeRELR, tagRELR, tagRELRSize},
	} {
		addr, _ := img.Tag(table.tag)
		if size, ok := img.Tag(table.size); s.is(table.kind) && addr == s.Addr && (!ok || size == s.Size) {
			p.tag = table.tag
			return p
		}
	}
	return nil
}

// houseEvicted puts the evicted tables at the end of the last segment, and points the dynamic section at them.
func (w *Writer) houseEvicted(f *front) {
	for _, p := range f.evicted {
		s := w.Add("", elf.PF_R, max(p.align, 8)).Fill(slices.Concat(p.data, p.extra)) // nameless: the table keeps its own section header
		p.to = s.Addr
		w.setDynamic(w.img.tagIndex(p.tag), p.tag, p.to)
	}
}

// relocate returns the new address and file offset of what was at the given ones.
func (f *front) relocate(addr, offset uint64) (newAddr, newOffset uint64) {
	for _, p := range slices.Concat(f.slid, f.evicted) {
		if p != f.newNote && addr-p.from < uint64(len(p.data)) {
			return addr - p.from + p.to, addr - p.from + p.toOffset
		}
	}
	return addr, offset + f.shift
}

// growth returns by how much the section at an old address grows.
func (f *front) growth(addr uint64) uint64 {
	if i := slices.IndexFunc(f.evicted, func(p *part) bool { return p.from == addr }); i >= 0 {
		return uint64(len(f.evicted[i].extra))
	}
	return 0
}

// carryEdits gives the evicted tables the edits that out has at their old places, and clears those.
func (w *Writer) carryEdits(f *front, out []byte) {
	for i, p := range f.evicted {
		offset, _ := w.img.Offset(p.from, 1)
		old := out[offset+f.shift:][:len(p.data)]
		copy(w.added[len(w.added)-len(f.evicted)+i].Data, old)
		clear(old)
	}
}

func (f *front) adjustLoad(p elf.Prog64, first bool) elf.Prog64 {
	if f.shift > 0 {
		p.Align = PageSize // offsets and addresses no longer agree in more bits than that
	}
	if !first {
		p.Off += f.shift
		return p
	}
	p.Vaddr, p.Paddr = p.Vaddr-f.shift, p.Paddr-f.shift
	p.Filesz, p.Memsz = max(p.Filesz+f.shift, f.end), max(p.Memsz+f.shift, f.end)
	return p
}

func (f *front) write(out []byte) {
	if f.shift == 0 {
		for _, p := range f.slid {
			if p != f.newNote {
				clear(out[p.from-f.base:][:len(p.data)])
			}
		}
	}
	clear(out[:f.end])
	for _, p := range f.slid {
		copy(out[p.toOffset:], p.data)
	}
}

// buildID returns the build id's bytes within the new file.
func (f *front) buildID(img *Image, out []byte) []byte {
	if n := f.newNote; n != nil {
		return out[n.toOffset+uint64(len(n.data))-buildIDSize:][:buildIDSize]
	}
	id, addr := img.BuildID()
	offset, _ := img.Offset(addr, uint64(len(id)))
	_, offset = f.relocate(addr, offset)
	return out[offset:][:len(id)]
}
