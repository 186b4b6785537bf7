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
	SFrameSection     = ".sframe"
)

// Writer extends an image. Old contents keep their addresses, but for a few tables that make way
// for the longer program header table, and new sections follow the old memory in the order of their addition.
type Writer struct {
	img         *Image
	original    *Image
	described   bool // see Image.isDescribed
	meetsAbseil bool // see Image.mayMeetAbseil
	hasLeadIn   bool // see addLeadIn
	ownsData    bool // img is a copy, with bytes cut from it or added
	vacancies   []vacancy
	referenced  func(start, end uint64) bool
	added       []*NewSection
	next        uint64 // the first free address
	edits       []edit
	edited      []byte
	symbols     symbolOrders
	labels      []Label
	moved       map[string]movedSymbol
	relocations []byte // new ones, encoded
	probes      []byte
	unloaded    []plannedSection
	entry       uint64
	plan        *headerPlan // once Bytes has made the file
	newIndex    []uint32    // likewise, of each old section
}

// NewSection is a section that a Writer adds.
type NewSection struct {
	Addr uint64
	Size uint64
	Data []byte // nil in a writable section that starts as zeros
	// Sparse marks a large table of which a running program reads a little here and there.
	Sparse bool
	// Type is zero for plain bytes.
	Type elf.SectionType

	name   string
	access elf.ProgFlag
	align  uint64
	index  int
	offset uint64
	apart  bool // it starts a segment, whatever the access of the one before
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
	return &Writer{
		img: img, original: img, described: img.isDescribed(), meetsAbseil: img.mayMeetAbseil(), referenced: referenced,
		next: img.End(), entry: img.Header.Entry, moved: map[string]movedSymbol{},
	}
}

// Add starts a section, whose address is final. Its size is set with Fill or Reserve before the next is added.
// A new segment starts wherever the access changes. A section with an old one's name takes that one's place.
func (w *Writer) Add(name string, access elf.ProgFlag, align uint64) *NewSection {
	isCode := func(s *NewSection) bool { return s.access&elf.PF_X != 0 }
	if access&elf.PF_X != 0 && !slices.ContainsFunc(w.added, isCode) {
		w.addLeadIn()
	}
	return w.add(name, access, align, false)
}

func (w *Writer) add(name string, access elf.ProgFlag, align uint64, apart bool) *NewSection {
	if n := len(w.added); n > 0 {
		w.next = w.added[n-1].Addr + w.added[n-1].Size
	}
	if n := len(w.added); n == 0 || w.added[n-1].access != access || apart {
		w.next = w.img.pageEnd(w.next)
		if !apart && align < w.img.pageSize {
			w.next += w.offsetInPage()
		}
	}
	s := &NewSection{Addr: AlignUp(w.next, align), name: name, access: access, align: align, apart: apart}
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

// Skip makes a filled section start some bytes later.
func (s *NewSection) Skip(size uint64) {
	s.Addr += size
	s.Fill(s.Data[size:])
	for s.Addr%s.align != 0 {
		s.align /= 2
	}
}

// Reserve gives a writable section its size.
func (s *NewSection) Reserve(size uint64) *NewSection {
	s.Size = size
	return s
}

// Edit replaces old bytes at addr.
func (w *Writer) Edit(addr uint64, bytes []byte) {
	w.edits = append(w.edits, edit{addr: uint32(min(addr, AddressLimit)), size: uint32(len(bytes))})
	w.edited = append(w.edited, bytes...)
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
	dynamic := w.img.Segment(elf.PT_DYNAMIC)
	slot := w.img.tagIndex(elf.DT_INIT)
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
	plan, err := w.planMemory()
	if err != nil {
		return nil, err
	}
	loads, free := w.placeSegments(plan)
	w.placeVacancies()
	sections, end, err := w.planSections(plan, free)
	if err != nil {
		return nil, err
	}
	segments := w.segmentTable(plan, loads)
	header := w.img.Header
	header.Entry = w.entry
	header.Phoff = plan.table
	header.Phnum = uint16(len(segments))
	header.Shoff = AlignUp(end, 8)
	header.Shnum = uint16(len(sections))
	header.Shstrndx = header.Shnum - 1

	out := make([]byte, header.Shoff+uint64(len(sections))*sectionHeaderSize)
	if err := w.copyOld(plan, out); err != nil {
		return nil, err
	}
	for _, s := range w.added {
		copy(out[s.offset:], s.Data)
	}
	plan.move(w.img, out)
	headers := make([]elf.Section64, len(sections))
	for i, s := range sections {
		copy(out[min(s.Off, uint64(len(out))):], s.data)
		headers[i] = s.Section64
	}
	_, headerErr := binary.Encode(out, binary.LittleEndian, header)
	_, segmentsErr := binary.Encode(out[header.Phoff:], binary.LittleEndian, segments)
	_, sectionsErr := binary.Encode(out[header.Shoff:], binary.LittleEndian, headers)
	oldHeaderErr := plan.forwardOldHeader(out, header)
	stampBuildID(out, plan.buildID(w.img, out))
	return out, errors.Join(headerErr, segmentsErr, sectionsErr, oldHeaderErr)
}

// planMemory gives an address to all that has none yet: the program headers, and the tables that move.
func (w *Writer) planMemory() (*headerPlan, error) {
	w.added = slices.DeleteFunc(w.added, func(s *NewSection) bool { return s.Size == 0 })
	if w.img.MayBeLoader() {
		if err := w.storeZeros(); err != nil {
			return nil, err
		}
	}
	tables := w.dynamicTables()
	maxStaying, err := w.extendRelocations(tables)
	if err != nil {
		return nil, err
	}
	w.extendSymbols(tables)
	plan, err := w.planHeaders(tables, maxStaying)
	if err != nil {
		return nil, err
	}
	w.placeEvicted(plan)
	w.pointAtMoved(plan)
	if plan.mirrorsMemory {
		w.storeNewZeros()
		w.addLastSegment(plan)
	}
	// Before 6.7, Linux writes zeros over the rest of an interpreter's last page, even if that is read-only.
	if w.img.MayBeLoader() {
		w.fillLastPage()
	}
	if last := w.added[len(w.added)-1]; last.Addr+last.Size > AddressLimit {
		return nil, errors.New("a copy of its code would lie beyond 2 GiB, out of the original's reach")
	}
	return plan, w.checkHeaderCount(plan)
}

// copyOld puts the old segments' bytes in the new file, and edits them.
func (w *Writer) copyOld(plan *headerPlan, out []byte) error {
	img := w.img
	if plan.mirrorsMemory {
		for _, p := range img.loads() {
			copy(out[p.Vaddr-plan.base:], img.From(p.Vaddr))
		}
	} else {
		copy(out[plan.shift:], img.Data[:img.segmentsEnd()])
	}
	edited := w.edited
	for _, e := range w.edits {
		offset, ok := img.offsetAcross(uint64(e.addr), uint64(e.size))
		if !ok {
			return errors.New("its dynamic section or code lies outside its segments")
		}
		copy(out[plan.offsetOf(uint64(e.addr), offset):], edited[:e.size])
		edited = edited[e.size:]
	}
	return nil
}

// stampBuildID overwrites id, a part of file, with a hash of the whole file.
func stampBuildID(file, id []byte) {
	content := xxh3.Hash128(file).Bytes()
	for sum := sha256.Sum256(content[:]); len(id) > 0; sum = sha256.Sum256(sum[:]) {
		n := copy(id, sum[:])
		id = id[n:]
	}
}
