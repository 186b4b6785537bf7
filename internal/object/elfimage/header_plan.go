package elfimage

import (
	"debug/elf"
	"encoding/binary"
	"slices"
)

// headerPlan places the program header table, and the parts that make way for it.
type headerPlan struct {
	base  uint64 // the address that the start of the file stands for
	host  uint64 // the address of the old segment that gets the table, unless mirrorsMemory is set
	table uint64 // its file offset
	count int    // its length
	end   uint64 // the file offset after it and the slid parts

	// A new first page moves the old contents up in the file by shift, and lies below them in memory by lowered.
	shift, lowered uint64
	// mirrorsMemory says that every segment is as far from its file offset as the first, and has all its bytes in
	// the file.
	mirrorsMemory bool

	slid    []*part // they follow the table
	evicted []*part // they go to the end of the new memory
	newNote *part   // the build id of a program that had none; also in slid
}

const buildIDSize = 20

func (w *Writer) newHeaderPlan(evicted []*part) *headerPlan {
	plan := &headerPlan{base: w.img.base(), count: w.segmentCount(), evicted: evicted}
	if id, _ := w.img.BuildID(); id == nil {
		id := note{owner: "GNU", kind: noteBuildID, description: make([]byte, buildIDSize)}
		plan.newNote = &part{align: 4, data: appendNote(nil, id)}
		plan.slid = append(plan.slid, plan.newNote)
	}
	return plan
}

func (plan *headerPlan) tableSize() uint64 { return uint64(plan.count) * segmentHeaderSize }

// pack places the slid parts after the table.
func (plan *headerPlan) pack() {
	plan.end = plan.table + plan.tableSize()
	for _, p := range plan.slid {
		p.toOffset = p.placeFrom(plan.end)
		p.to = plan.base + p.toOffset
		plan.end = p.toOffset + uint64(len(p.data)+len(p.tail.data))
	}
}

// evictedBytes returns how much the file grows by the tables that leave their old places empty.
func (plan *headerPlan) evictedBytes() (size int) {
	for _, p := range plan.evicted {
		size += len(p.data)
	}
	return size
}

// movesAll reports whether each of the tables that must move has a new place.
func (plan *headerPlan) movesAll(tables []*part) bool {
	return !slices.ContainsFunc(tables, func(p *part) bool {
		return p.mustMove && !slices.Contains(plan.slid, p) && !slices.Contains(plan.evicted, p)
	})
}

// placeEvicted puts the evicted tables at the end of the last segment.
func (w *Writer) placeEvicted(plan *headerPlan) {
	for i, p := range plan.evicted {
		if p.tag == elf.DT_STRTAB && i == len(plan.evicted)-1 {
			p.extra = []byte{0} // Clang's control-flow integrity wants the names to end before their segment does
		}
		// Nameless, since the table keeps its own section header.
		p.home = w.Add("", elf.PF_R, 1)
		p.home.Addr = p.placeFrom(p.home.Addr)
		p.to = p.home.Fill(slices.Concat(p.data, p.extra, p.tail.data)).Addr
	}
}

// pointAtMoved makes the dynamic section lead to the tables' new places.
func (w *Writer) pointAtMoved(plan *headerPlan) {
	for _, p := range slices.Concat(plan.slid, plan.evicted) {
		if p.tag != elf.DT_NULL && !p.retired {
			w.setDynamic(w.img.tagIndex(p.tag), p.tag, p.to)
		}
	}
}

// offsetOf returns the new file offset of old bytes that keep their address.
func (plan *headerPlan) offsetOf(addr, offset uint64) uint64 {
	if plan.mirrorsMemory {
		return max(addr, plan.base) - plan.base
	}
	return offset + plan.shift
}

// relocate returns the new address and file offset of what was at the given ones.
func (plan *headerPlan) relocate(addr, offset uint64) (newAddr, newOffset uint64) {
	for _, parts := range [][]*part{plan.slid, plan.evicted} {
		for _, p := range parts {
			if p != plan.newNote && addr-p.from < uint64(len(p.data)) {
				return addr - p.from + p.to, addr - p.from + p.toOffset
			}
		}
	}
	return addr, plan.offsetOf(addr, offset)
}

// growth returns by how much the section at an old address grows.
func (plan *headerPlan) growth(addr uint64) uint64 {
	if i := slices.IndexFunc(plan.evicted, func(p *part) bool { return p.from == addr }); i >= 0 {
		return uint64(len(plan.evicted[i].extra))
	}
	return 0
}

// adjustLoad returns the segments that an old one becomes.
func (plan *headerPlan) adjustLoad(img *Image, p elf.Prog64) []elf.Prog64 {
	end, padded := plan.paddedEnd(img, p)
	switch {
	case padded:
		p.Memsz = end - p.Vaddr
		p.Off, p.Filesz = p.Vaddr-plan.base, p.Memsz
	case p.Vaddr != plan.host:
		p.Off += plan.shift
	case plan.lowered != plan.shift:
		p.Off += plan.shift
		return []elf.Prog64{readOnlySegment(elf.PT_LOAD, plan.base, 0, plan.end, img.pageSize), p}
	default:
		p.Vaddr -= plan.shift
		p.Paddr -= plan.shift
		p.Filesz = max(p.Filesz+plan.shift, plan.end-p.Off)
		p.Memsz = max(p.Memsz+plan.shift, plan.end-p.Off)
	}
	return []elf.Prog64{p}
}

// paddedEnd returns where an old segment ends, if it must keep its length in the file when that is stripped.
// It reaches up to the next one's page if the table is there, or if strip would close the gap between them.
func (plan *headerPlan) paddedEnd(img *Image, p elf.Prog64) (end uint64, padded bool) {
	next := elf.Prog64{Vaddr: img.pageEnd(img.End())}
	loads := img.loads()
	if i := slices.Index(loads, p); i+1 < len(loads) {
		next = loads[i+1]
	}
	padded = plan.mirrorsMemory || p.Vaddr < plan.host
	if next.Vaddr == plan.host || padded && img.leavesGap(p, next) {
		return max(p.Vaddr+p.Memsz, img.pageStart(next.Vaddr)), true
	}
	return p.Vaddr + p.Memsz, padded
}

// move takes the parts from their old places in out, where they have been edited, to their new ones.
func (plan *headerPlan) move(img *Image, out []byte) {
	take := func(p *part) []byte {
		offset, _ := img.Offset(p.from, 1)
		old := out[plan.offsetOf(p.from, offset):][:len(p.data)]
		defer clear(old)
		return slices.Clone(old)
	}
	for _, p := range plan.evicted {
		copy(out[p.toOffset:], take(p))
	}
	for _, p := range plan.slid {
		if p != plan.newNote {
			p.data = take(p)
		}
	}
	clear(out[plan.table:plan.end])
	for _, p := range plan.slid {
		copy(out[p.toOffset:], p.data)
		copy(out[p.toOffset+uint64(len(p.data)):], p.tail.data)
	}
}

// forwardOldHeader makes the old ELF header, which stays where __ehdr_start points, lead to the program headers in
// force. They lie before it, so the offset is negative.
func (plan *headerPlan) forwardOldHeader(out []byte, header elf.Header64) error {
	if plan.shift == 0 {
		return nil
	}
	header.Phoff -= plan.lowered
	_, err := binary.Encode(out[plan.shift:], binary.LittleEndian, header)
	return err
}

// buildID returns the build id's bytes within the new file.
func (plan *headerPlan) buildID(img *Image, out []byte) []byte {
	if n := plan.newNote; n != nil {
		return out[n.toOffset+uint64(len(n.data))-buildIDSize:][:buildIDSize]
	}
	id, addr := img.BuildID()
	offset, _ := img.Offset(addr, 1)
	_, offset = plan.relocate(addr, offset)
	return out[offset:][:len(id)]
}
