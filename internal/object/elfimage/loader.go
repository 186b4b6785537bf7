package elfimage

import (
	"debug/elf"
	"errors"
)

// MayBeLoader reports whether the kernel may map the file as another program's interpreter.
func (img *Image) MayBeLoader() bool {
	_, needsOthers := img.Tag(elf.DT_NEEDED)
	return img.IsLibrary() && img.Header.Entry != 0 && !needsOthers
}

// storeZeros gives every segment all its bytes in the file. Before 6.7, Linux provides zeroed memory
// only at the very end of an interpreter, and that is now among the new segments.
func (w *Writer) storeZeros() error {
	const maxZeros = 64 << 20
	total := uint64(0)
	for i := range w.img.Segments {
		p := w.img.Segments[i]
		if !isLoad(p) || p.Filesz == p.Memsz {
			continue
		}
		total += p.Memsz - p.Filesz + min(w.img.largestAlignment(), maxZeros)
		if total > maxZeros || p.Off > uint64(len(w.img.Data)) {
			return errors.New("it may serve as a dynamic loader, and has too much zeroed memory for that; " +
				"link it with no entry point")
		}
		w.storeZerosOf(i)
	}
	w.storeNewZeros()
	return nil
}

func (w *Writer) storeNewZeros() {
	for _, s := range w.added {
		if s.Data == nil {
			s.Data = make([]byte, s.Size)
		}
	}
}

func (w *Writer) storeZerosOf(index int) {
	next := w.img.withOwnHeaders()
	p := next.Segments[index]
	end := p.Off + p.Filesz
	w.splice(next, end, end, AlignUp(p.Memsz-p.Filesz, next.largestAlignment()))
	p.Filesz = p.Memsz
	next.Segments[index] = p
	// Or strip would take the zeros out again.
	for i := range next.Sections {
		s := &next.Sections[i]
		if s.isZeroed() && s.Addr-p.Vaddr < p.Memsz {
			s.Type, s.Off = uint32(elf.SHT_PROGBITS), s.Addr-p.Vaddr+p.Off
		}
	}
}

// fillLastPage makes the file's memory end with a page.
func (w *Writer) fillLastPage() {
	last := w.added[len(w.added)-1]
	end := last.Addr + last.Size
	if rest := w.img.pageEnd(end) - end; rest > 0 {
		w.Add(paddingSection, last.access, 1).Fill(make([]byte, rest))
	}
}
