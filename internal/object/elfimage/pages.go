package elfimage

import "debug/elf"

// A kernel may use pages of several sizes, and a new file must load with each that its original loads with. So its
// segments agree with their offsets, and lie apart in memory, by the largest of those. In the file they lie apart only
// by the smallest, as linkers leave them: a segment starts as far into its page as the one before has ended.

// PageSize returns the largest size of pages with which the file loads. It also loads with all smaller ones.
func (img *Image) PageSize() uint64 { return img.pageSize }

func (img *Image) findPageSize() error {
	const step = 4 // AArch64 has pages of 4, 16 and 64 KiB
	img.pageSize = img.Arch.PageSize
	for img.pageSize > img.Arch.MinPageSize && !img.loadsWith(img.pageSize) {
		img.pageSize /= step
	}
	return nil
}

// loadsWith reports whether every segment gets its bytes and its rights. Of two in one page, the later takes that page.
func (img *Image) loadsWith(page uint64) bool {
	var before elf.Prog64
	for _, p := range img.loads() {
		sharesPage := p.Vaddr&^(page-1) < before.Vaddr+before.Memsz
		keepsBefore := p.Vaddr-p.Off == before.Vaddr-before.Off && before.Flags&^p.Flags == 0
		if (p.Vaddr-p.Off)%page != 0 || sharesPage && !keepsBefore {
			return false
		}
		before = p
	}
	return true
}

// pageStart rounds an address or offset down to a whole page of the largest size, and pageEnd rounds it up.
func (img *Image) pageStart(v uint64) uint64 { return v &^ (img.pageSize - 1) }
func (img *Image) pageEnd(v uint64) uint64   { return AlignUp(v, img.pageSize) }

// smallPageStart and smallPageEnd do so for the smallest size.
func (img *Image) smallPageStart(v uint64) uint64 { return v &^ (img.Arch.MinPageSize - 1) }
func (img *Image) smallPageEnd(v uint64) uint64   { return AlignUp(v, img.Arch.MinPageSize) }

// offsetInPage returns how far into its page the next segment must start, to follow the bytes so far in the file.
func (w *Writer) offsetInPage() uint64 {
	end := w.img.segmentsEnd()
	if n := len(w.added); n > 0 {
		end = w.added[n-1].Addr + uint64(len(w.added[n-1].Data))
	}
	return w.img.smallPageEnd(end) % w.img.pageSize
}

// fillGaps lengthens each new segment that ends a page or more before the next starts, or strip would move that one
// down in the file.
func (w *Writer) fillGaps() {
	var filled []*NewSection
	for i, s := range w.added {
		filled = append(filled, s)
		end := s.Addr + s.Size
		if next := i + 1; next < len(w.added) && w.startsSegment(next) && w.added[next].Addr-end >= w.img.pageSize {
			padding := &NewSection{Addr: end, name: paddingSection, access: s.access, align: 1}
			filled = append(filled, padding.Fill(make([]byte, w.img.pageStart(w.added[next].Addr)-end)))
		}
	}
	w.added = filled
}
