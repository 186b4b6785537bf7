package elfimage

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"
)

// front is the new plan for the start of the file.
//
// The program header table has to grow where it is, right after the ELF header: GNU strip breaks a file that
// has it anywhere else, and older kernels look for it only there. So what follows it slides up: the interpreter's name
// and the notes, which stay in the first page, where core dumps look for the build id, and then the dynamic tables.
// If those have no room to slide into, the last of them are evicted to a new segment, so that all keep their order.
// A fixed-address program for which that fails gets a new first page instead.
type front struct {
	base    uint64 // address of the ELF header
	shift   uint64 // how far the old contents move in the file: by the new first page, or not at all
	end     uint64 // file offset after the last slid part
	slid    []*part
	evicted []*part
	newNote *part // the build id of a program that had none; also in slid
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
	tables := w.dynamicTables()
	most, err := w.extendRelocations(tables)
	if err != nil {
		return nil, err
	}
	tableEnd := headerSize + uint64(w.segmentCount())*segmentHeaderSize
	for stay := most; stay >= 0 && !slices.ContainsFunc(tables[stay:], (*part).isFixed); stay-- {
		f := w.newFront(tables[stay:])
		if !partsSymbolTables(tables, stay) && w.makeRoom(f, tables, tableEnd) {
			return f, nil
		}
	}
	if f := w.newFront(tables[most:]); w.addFirstPage(f, tableEnd) {
		return f, nil
	}
	if !w.img.Movable() && !w.img.hasRoomBelow() {
		return nil, errors.New("there is no room for more program headers, not even below its first address; " +
			"link it with a higher --image-base or a smaller -z max-page-size")
	}
	return nil, errors.New("there is no room for more program headers; link it with the linker's own script")
}

func (w *Writer) newFront(evicted []*part) *front {
	f := &front{base: w.img.Segment(elf.PT_LOAD).Vaddr, evicted: evicted}
	if id, _ := w.img.BuildID(); id == nil {
		f.newNote = &part{align: 4, data: appendNote(nil, note{owner: "GNU", kind: noteBuildID, description: make([]byte, buildIDSize)})}
		f.slid = append(f.slid, f.newNote)
	}
	return f
}

// pack places the slid parts after the table.
func (f *front) pack(tableEnd uint64) {
	f.end = tableEnd
	for _, p := range f.slid {
		p.toOffset = p.placeFrom(f.end)
		p.to, f.end = f.base+p.toOffset, p.toOffset+uint64(len(p.data))
	}
}

// makeRoom lets parts slide, from the start of the file on, until they and the table fit.
func (w *Writer) makeRoom(f *front, tables []*part, tableEnd uint64) bool {
	sections, limit := w.img.firstSections()
	var taken uint64
	for _, s := range sections {
		if s.Addr < taken {
			continue
		}
		p := w.notesAt(s)
		if i := slices.IndexFunc(tables, func(t *part) bool { return t.from == s.Addr }); i >= 0 {
			p = tables[i]
		}
		if slices.Contains(f.evicted, p) {
			continue
		}
		f.pack(tableEnd)
		if f.end <= s.Off {
			return true
		}
		if p == nil || p.isFixed() {
			return false
		}
		f.slid, taken = append(f.slid, p), p.from+uint64(len(p.data))
	}
	f.pack(tableEnd)
	return f.end <= limit
}

// firstSections returns in their order the sections before the file offset to which the first segment may grow.
func (img *Image) firstSections() (sections []*Section, limit uint64) {
	first := img.Segment(elf.PT_LOAD)
	limit = uint64(len(img.Data))
	for _, p := range img.Segments {
		if isLoad(p) && p.Vaddr > first.Vaddr {
			limit = min(limit, max(first.Filesz, min(p.Off, p.Vaddr&^(PageSize-1)-first.Vaddr)))
		}
	}
	if first.Memsz > first.Filesz {
		limit = first.Filesz
	}
	for i := range img.Sections {
		if s := &img.Sections[i]; s.Loaded() && s.InFile() && s.Off < limit {
			sections = append(sections, s)
		}
	}
	slices.SortStableFunc(sections, func(a, b *Section) int { return cmp.Compare(a.Off, b.Off) })
	return sections, limit
}

// hasRoomBelow reports whether the program could start lower by its largest alignment.
func (img *Image) hasRoomBelow() bool {
	return img.Segment(elf.PT_LOAD).Vaddr >= lowestBase+img.largestAlignment()
}

// addFirstPage puts the headers and the first notes below the old memory, by as much as keeps every segment's alignment.
func (w *Writer) addFirstPage(f *front, tableEnd uint64) bool {
	const mostPadding = 2 << 20
	shift := w.img.largestAlignment()
	if w.img.Movable() || shift > mostPadding || shift%PageSize != 0 || !w.img.hasRoomBelow() || f.base%PageSize != 0 {
		return false
	}
	f.base, f.shift = f.base-shift, shift
	sections, _ := w.img.firstSections()
	var taken uint64
	for _, s := range sections {
		if s.Addr < taken {
			continue
		}
		p := w.notesAt(s)
		if p == nil || p.isFixed() {
			break
		}
		f.slid, taken = append(f.slid, p), p.from+uint64(len(p.data))
	}
	f.pack(tableEnd)
	return f.end <= PageSize
}

// houseEvicted puts the evicted tables at the end of the last segment, and points the dynamic section at all that moved.
func (w *Writer) houseEvicted(f *front) {
	for i, p := range f.evicted {
		if p.tag == elf.DT_STRTAB && i == len(f.evicted)-1 {
			p.extra = []byte{0} // Clang's control-flow integrity wants the names to end before their segment does
		}
		// Nameless, since the table keeps its own section header.
		p.home = w.Add("", elf.PF_R, 1)
		p.home.Addr = p.placeFrom(p.home.Addr)
		p.to = p.home.Fill(slices.Concat(p.data, p.extra)).Addr
	}
	for _, p := range slices.Concat(f.slid, f.evicted) {
		if p.tag != elf.DT_NULL {
			w.setDynamic(w.img.tagIndex(p.tag), p.tag, p.to)
		}
	}
}

// relocate returns the new address and file offset of what was at the given ones.
func (f *front) relocate(addr, offset uint64) (newAddr, newOffset uint64) {
	for _, parts := range [][]*part{f.slid, f.evicted} {
		for _, p := range parts {
			if p != f.newNote && addr-p.from < uint64(len(p.data)) {
				return addr - p.from + p.to, addr - p.from + p.toOffset
			}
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

func (f *front) adjustLoad(p elf.Prog64, first bool) elf.Prog64 {
	if !first {
		p.Off += f.shift
		return p
	}
	p.Vaddr, p.Paddr = p.Vaddr-f.shift, p.Paddr-f.shift
	p.Filesz, p.Memsz = max(p.Filesz+f.shift, f.end), max(p.Memsz+f.shift, f.end)
	return p
}

// move takes the parts from their old places in out, where they have been edited, to their new ones.
func (f *front) move(img *Image, out []byte) {
	take := func(p *part) []byte {
		offset, _ := img.Offset(p.from, 1)
		old := out[offset+f.shift:][:len(p.data)]
		defer clear(old)
		return slices.Clone(old)
	}
	for _, p := range f.evicted {
		copy(p.home.Data, take(p))
	}
	for _, p := range f.slid {
		if p != f.newNote {
			p.data = take(p)
		}
	}
	clear(out[:f.end])
	for _, p := range f.slid {
		copy(out[p.toOffset:], p.data)
	}
}

// forwardOldHeader makes the old ELF header, which stays where __ehdr_start points, lead to the program headers in force.
// They lie before it, so the offset is negative.
func (f *front) forwardOldHeader(out []byte, header elf.Header64) error {
	if f.shift == 0 {
		return nil
	}
	header.Phoff -= f.shift
	_, err := binary.Encode(out[f.shift:], binary.LittleEndian, header)
	return err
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
