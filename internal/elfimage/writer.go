package elfimage

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/zeebo/xxh3"
)

// The sections through which unwinders find frame descriptions.
const (
	FrameSection      = ".eh_frame"
	FrameIndexSection = ".eh_frame_hdr"
)

// Writer extends an image. Old contents keep their addresses, but for a few tables that make way
// for the longer program header table, and new sections follow the old memory in the order of their addition.
type Writer struct {
	img         *Image
	ownsData    bool // img is a copy, with bytes cut from it or added
	vacancies   []vacancy
	referenced  func(start, end uint64) bool
	added       []*NewSection
	next        uint64 // the first free address
	edits       []edit
	edited      []byte
	symbols     []Symbol
	moved       map[string]movedSymbol
	relocations []byte // new ones, encoded
	probes      []byte
	unloaded    []plannedSection
	entry       uint64
}

// NewSection is a section that a Writer adds.
type NewSection struct {
	Addr uint64
	Size uint64
	Data []byte // nil in a writable section that starts as zeros

	name   string
	access elf.ProgFlag
	align  uint64
	index  int
	offset uint64
}

type movedSymbol struct {
	section      *NewSection
	offset, size uint64
}

// edit replaces size bytes at addr by the next ones of Writer.edited.
type edit struct{ addr, size uint32 }

// NewWriter starts a new version of img. referenced reports whether the program itself uses an address
// in a range; what it uses is never moved.
func NewWriter(img *Image, referenced func(start, end uint64) bool) *Writer {
	return &Writer{img: img, referenced: referenced, next: img.End(), entry: img.Header.Entry, moved: map[string]movedSymbol{}}
}

// Add starts a section, whose address is final. Its size is set with Fill or Reserve before the next is added.
// A new segment starts wherever the access changes. A section with an old one's name takes that one's place.
func (w *Writer) Add(name string, access elf.ProgFlag, align uint64) *NewSection {
	if n := len(w.added); n > 0 {
		w.next = w.added[n-1].Addr + w.added[n-1].Size
	}
	if n := len(w.added); n == 0 || w.added[n-1].access != access {
		w.next = alignUp(w.next, PageSize)
	}
	s := &NewSection{Addr: alignUp(w.next, align), name: name, access: access, align: align}
	w.added = append(w.added, s)
	return s
}

// AddUnloaded adds a section that is only in the file, and refers to no other.
func (w *Writer) AddUnloaded(s Section, data []byte) {
	s.Link, s.Info = 0, 0
	w.unloaded = append(w.unloaded, plannedSection{s, data})
}

// Fill gives the section its bytes, which may still be changed in place.
func (s *NewSection) Fill(data []byte) *NewSection {
	s.Data, s.Size = data, uint64(len(data))
	return s
}

// Reserve gives a writable section its size.
func (s *NewSection) Reserve(size uint64) *NewSection {
	s.Size = size
	return s
}

// Edit replaces old bytes at addr.
func (w *Writer) Edit(addr uint64, bytes []byte) {
	w.edits, w.edited = append(w.edits, edit{uint32(min(addr, AddressLimit)), uint32(len(bytes))}), append(w.edited, bytes...)
}

// AddFunction adds a local symbol for code in a new section.
func (w *Writer) AddFunction(name string, addr, size uint64) {
	w.symbols = append(w.symbols, Symbol{Name: name, Value: addr, Size: size, Info: elf.ST_INFO(elf.STB_LOCAL, elf.STT_FUNC)})
}

// MoveSymbol gives an old symbol, if there is one of that name, a place in a new section.
func (w *Writer) MoveSymbol(name string, s *NewSection, offset, size uint64) {
	w.moved[name] = movedSymbol{s, offset, size}
}

// RepeatProbes adds a second note for each tracing probe that has a copy.
func (w *Writer) RepeatProbes(copies map[uint64]uint64) {
	for n := range w.img.probeNotes {
		if addr, ok := copies[binary.LittleEndian.Uint64(n.description)]; ok {
			n.description = append(binary.LittleEndian.AppendUint64(nil, addr), n.description[8:]...)
			w.probes = appendNote(w.probes, n)
		}
	}
}

// StartAt makes a program start at addr, or a library call it before its constructors.
func (w *Writer) StartAt(addr uint64) error {
	if !w.img.IsLibrary() {
		w.entry = addr
		return nil
	}
	// Without a DT_INIT, take a spare entry, or else one that no loader needs.
	dynamic, slot := w.img.Segment(elf.PT_DYNAMIC), w.img.tagIndex(elf.DT_INIT)
	if used := len(w.img.Dynamic); slot < 0 && uint64(used+2)*dynamicEntrySize <= dynamic.Filesz {
		slot = used
		w.Edit(dynamic.Vaddr+uint64(used+1)*dynamicEntrySize, make([]byte, dynamicEntrySize))
	}
	for _, optional := range []elf.DynTag{elf.DT_RELACOUNT, elf.DT_SYMENT} {
		if slot < 0 {
			slot = w.img.tagIndex(optional)
		}
	}
	if slot < 0 {
		return errors.New("its dynamic section has no room for a start-up routine")
	}
	w.setDynamic(slot, elf.DT_INIT, addr)
	return nil
}

// Start returns what StartAt displaces, which is zero for a library with no DT_INIT.
func (img *Image) Start() uint64 {
	if img.IsLibrary() {
		addr, _ := img.Tag(elf.DT_INIT)
		return addr
	}
	return img.Header.Entry
}

func (w *Writer) setDynamic(slot int, tag elf.DynTag, value uint64) {
	entry := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, uint64(tag)), value)
	w.Edit(w.img.Segment(elf.PT_DYNAMIC).Vaddr+uint64(slot)*dynamicEntrySize, entry)
}

// Bytes returns the new file. The last section added must be read-only.
func (w *Writer) Bytes() ([]byte, error) {
	w.added = slices.DeleteFunc(w.added, func(s *NewSection) bool { return s.Size == 0 })
	if w.img.MayBeLoader() {
		if err := w.storeZeros(); err != nil {
			return nil, err
		}
	}
	front, err := w.planFront()
	if err != nil {
		return nil, err
	}
	w.houseEvicted(front)
	if w.img.MayBeLoader() {
		w.fillLastPage()
	}
	if last := w.added[len(w.added)-1]; last.Addr+last.Size > AddressLimit {
		return nil, errors.New("a copy of its code would lie beyond 2 GiB, out of the original's reach")
	}

	oldEnd := w.img.loadedFileSize()
	loads, end := w.placeSegments(w.firstNewOffset(max(oldEnd+front.shift, front.end), front))
	w.placeVacancies()
	sections, end := w.planSections(front, end)
	sectionTable := alignUp(end, 8)
	out := make([]byte, sectionTable+uint64(len(sections))*sectionHeaderSize)

	copy(out[front.shift:], w.img.Data[:oldEnd])
	edited := w.edited
	for _, e := range w.edits {
		off, ok := w.img.Offset(uint64(e.addr), uint64(e.size))
		if !ok {
			return nil, errors.New("it is damaged: its dynamic section or code lies outside its segments")
		}
		edited = edited[copy(out[off+front.shift:], edited[:e.size]):]
	}
	front.move(w.img, out)
	for _, s := range w.added {
		copy(out[s.offset:], s.Data)
	}
	headers := make([]elf.Section64, len(sections))
	for i, s := range sections {
		copy(out[min(s.Off, uint64(len(out))):], s.data)
		headers[i] = s.Section64
	}
	segments := w.segmentTable(front, loads)
	header := w.img.Header
	header.Entry, header.Phoff, header.Phnum = w.entry, headerSize, uint16(len(segments))
	header.Shoff, header.Shnum, header.Shstrndx = sectionTable, uint16(len(headers)), uint16(len(headers)-1)
	_, headerErr := binary.Encode(out, binary.LittleEndian, header)
	_, segmentsErr := binary.Encode(out[headerSize:], binary.LittleEndian, segments)
	_, sectionsErr := binary.Encode(out[sectionTable:], binary.LittleEndian, headers)
	oldHeaderErr := front.forwardOldHeader(out, header)
	stampBuildID(out, front.buildID(w.img, out))
	return out, errors.Join(headerErr, segmentsErr, sectionsErr, oldHeaderErr)
}

func (img *Image) loadedFileSize() (size uint64) {
	for _, p := range img.Segments {
		if p.Filesz > 0 && elf.ProgType(p.Type) != elf.PT_GNU_EH_FRAME { // its bytes may have left the file
			size = max(size, p.Off+p.Filesz)
		}
	}
	return size
}

// firstNewOffset returns where the new segments start in a file that is free from an offset on. perf finds lines, and
// gperftools' pprof symbols, as if all code were as far from its address as .text is. So a file that has either is
// padded for that, within reason.
func (w *Writer) firstNewOffset(free uint64, f *front) uint64 {
	text := w.img.Section(".text")
	if text == nil || len(w.unloaded) == 0 && len(w.img.Symbols) == 0 {
		return free
	}
	mostPadding := uint64(1 << 20)
	if len(w.unloaded) > 0 {
		mostPadding = max(mostPadding, uint64(len(w.img.Data))/4)
	}
	first := slices.IndexFunc(w.added, func(s *NewSection) bool { return s.Data != nil }) // counters take no room in the file
	wanted := (w.added[first].Addr - text.Addr + text.Off + f.shift) &^ (PageSize - 1)
	if wanted < free || wanted-free > mostPadding {
		return free
	}
	return wanted
}

// placeSegments gives the new sections file offsets from start on, and returns their segments and their end.
func (w *Writer) placeSegments(start uint64) (loads []elf.Prog64, end uint64) {
	end = start
	for i, s := range w.added {
		if i == 0 || s.access != w.added[i-1].access {
			loads = append(loads, elf.Prog64{
				Type: uint32(elf.PT_LOAD), Flags: uint32(s.access), Align: PageSize,
				Vaddr: s.Addr, Paddr: s.Addr, Off: alignUp(end, PageSize) + s.Addr%PageSize,
			})
		}
		load := &loads[len(loads)-1]
		s.offset, load.Memsz = load.Off+s.Addr-load.Vaddr, s.Addr+s.Size-load.Vaddr
		if s.Data != nil {
			load.Filesz = load.Memsz
		}
		end = load.Off + load.Filesz
	}
	return loads, end
}

func (w *Writer) addedNamed(name string) *NewSection {
	if i := slices.IndexFunc(w.added, func(s *NewSection) bool { return s.name == name }); i >= 0 {
		return w.added[i]
	}
	return nil
}

// segmentCount returns how many headers segmentTable will make.
func (w *Writer) segmentCount() int {
	n := len(w.img.Segments) + len(w.vacancies)
	for i, s := range w.added {
		if i == 0 || s.access != w.added[i-1].access {
			n++
		}
	}
	if w.addedNamed(FrameIndexSection) != nil && w.img.Segment(elf.PT_GNU_EH_FRAME) == nil {
		n++
	}
	if id, _ := w.img.BuildID(); id == nil {
		n++
	}
	return n
}

func (w *Writer) segmentTable(front *front, loads []elf.Prog64) []elf.Prog64 {
	var table []elf.Prog64
	afterLoads := 0
	for _, p := range w.img.Segments {
		switch t := elf.ProgType(p.Type); {
		case t == elf.PT_PHDR:
			p = withFlagsOf(p, readOnlySegment(t, front.base+headerSize, headerSize, uint64(w.segmentCount())*segmentHeaderSize, 8))
		case t == elf.PT_LOAD:
			p = front.adjustLoad(p, afterLoads == 0)
			table = append(table, p)
			for _, v := range w.vacancies {
				if v.Vaddr == p.Vaddr+p.Memsz {
					table = append(table, v.Prog64)
				}
			}
			afterLoads = len(table)
			continue
		case t == SegmentSFrame && w.addedNamed(FrameSection) != nil:
			p = elf.Prog64{} // it lacks the copies, and its readers turn to .eh_frame without it
		case p.Filesz > 0 || p.Memsz > 0 && t != elf.PT_GNU_STACK:
			moved := p.Vaddr
			p.Vaddr, p.Off = front.relocate(p.Vaddr, p.Off)
			p.Paddr += p.Vaddr - moved
		}
		table = append(table, p)
	}
	table = slices.Insert(table, afterLoads, loads...) // loaders want them in the order of their addresses
	if s := w.addedNamed(FrameIndexSection); s != nil {
		index := readOnlySegment(elf.PT_GNU_EH_FRAME, s.Addr, s.offset, s.Size, s.align)
		if i := slices.IndexFunc(table, func(p elf.Prog64) bool { return p.Type == index.Type }); i >= 0 {
			table[i] = withFlagsOf(table[i], index)
		} else {
			table = append(table, index)
		}
	}
	if n := front.newNote; n != nil {
		table = append(table, readOnlySegment(elf.PT_NOTE, n.to, n.toOffset, uint64(len(n.data)), n.align))
	}
	return table
}

func readOnlySegment(t elf.ProgType, addr, offset, size, align uint64) elf.Prog64 {
	return elf.Prog64{
		Type: uint32(t), Flags: uint32(elf.PF_R), Vaddr: addr, Paddr: addr, Off: offset, Filesz: size, Memsz: size, Align: align,
	}
}

func withFlagsOf(old, p elf.Prog64) elf.Prog64 {
	p.Flags = old.Flags
	return p
}

// stampBuildID overwrites id, a part of file, with a hash of the whole file.
func stampBuildID(file, id []byte) {
	content := xxh3.Hash128(file).Bytes()
	for sum := sha256.Sum256(content[:]); len(id) > 0; sum = sha256.Sum256(sum[:]) {
		id = id[copy(id, sum[:]):]
	}
}
