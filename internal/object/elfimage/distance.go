package elfimage

import (
	"bytes"
	"debug/elf"
	"slices"
	"strings"
)

// Some readers take all code to be as far from its file offset as .text is: perf for its lines, gperftools' pprof for
// its names, and Abseil's symbolizer in a position-independent file. The new code follows the zeroed memory and any
// dropped table, so the file needs a gap of their size to make that true. This file decides whether it gets one.
//
// Abseil gives wrong names where the others give none. It goes by the first executable segment as long as the pc's
// distance from the start of its mapping is less than that segment's end, and by the next one beyond that. So where the
// gap would be too large, the new code starts that far into its segment instead, after a lead-in.

const (
	// smallGap is not worth an unusual order of the segments in the file.
	smallGap = 64 << 10
	// modestGap is what a file with symbols may spend on unused bytes.
	modestGap = 1 << 20
)

// gap is the part of the file that precedes the new code only to keep that at its distance.
type gap struct {
	start, end uint64
	// segments has the offsets of the new segments that lie in the gap, by the index of their first section.
	segments map[int]uint64
}

// mayMeetAbseil reports whether Abseil's symbolizer may read the file and need its load address. Any program may load a
// library, but Go names its own frames. A program has the symbolizer's text, or the name of one of Abseil's libraries.
func (img *Image) mayMeetAbseil() bool {
	if !img.Movable() {
		return false
	}
	if img.IsLibrary() && img.Section(".go.buildinfo") == nil {
		return true
	}
	return slices.ContainsFunc(img.loads(), func(p elf.Prog64) bool {
		data := img.From(p.Vaddr)
		return bytes.Contains(data, []byte("/proc/self/task/%d/maps")) || bytes.Contains(data, []byte("libabsl_"))
	})
}

// addLeadIn starts the first new code with unused bytes, if Abseil needs that.
func (w *Writer) addLeadIn() {
	img, text := w.img, w.img.Section(".text")
	if text == nil || !w.meetsAbseil {
		return
	}
	var size uint64
	for _, p := range img.loads() {
		if elf.ProgFlag(p.Flags)&elf.PF_X != 0 {
			size = p.Vaddr + p.Memsz
		}
	}
	lead := w.add(paddingSection, elf.PF_R|elf.PF_X, 1, false)
	offset, oldEnd := lead.Addr-text.Addr+text.Off, img.segmentsEnd()
	if offset < oldEnd || offset-oldEnd > max(size, modestGap) {
		lead.Fill(bytes.Repeat([]byte{img.Arch.Filler}, int(size)))
		w.hasLeadIn = true
	}
}

// planGap returns the gap after the old bytes, which end at an offset. It is empty if too much of it would stay unused.
func (w *Writer) planGap(plan *headerPlan, oldEnd uint64) gap {
	none := gap{start: oldEnd, end: oldEnd}
	text := w.img.Section(".text")
	if text == nil || plan.mirrorsMemory {
		return none
	}
	// Counters take no room in the file.
	first := slices.IndexFunc(w.added, func(s *NewSection) bool { return s.Data != nil })
	wanted := w.added[first].Addr - text.Addr + text.Off + plan.shift
	g := gap{start: w.img.smallPageEnd(oldEnd), end: w.img.smallPageStart(wanted)}
	if g.end < g.start {
		return none
	}
	if g.end-g.start > smallGap {
		w.storeSegmentsIn(&g, first+1)
	}
	isNeeded := w.meetsAbseil && !w.hasLeadIn
	if !isNeeded && w.unusedOf(g) > w.maxUnused() {
		return none
	}
	return g
}

// storeSegmentsIn gives the start of a gap to the new segments that fit and hold no code, from a section on.
func (w *Writer) storeSegmentsIn(g *gap, from int) {
	g.segments = map[int]uint64{}
	for i := from; i < len(w.added); i++ {
		first := w.added[i]
		if !w.startsSegment(i) || first.access&elf.PF_X != 0 {
			continue
		}
		last := w.added[w.segmentEnd(i)-1]
		offset := w.offsetAfter(g.start, i)
		if end := w.img.smallPageEnd(offset + last.Addr + last.Size - first.Addr); end <= g.end {
			g.segments[i], g.start = offset, end
		}
	}
}

// unusedOf returns about how much of a gap is left once the sections that are not loaded have taken what they can.
func (w *Writer) unusedOf(g gap) uint64 {
	unused := g.end - g.start
	if hasPlainDWARF(w.unloaded) {
		return unused
	}
	take := func(size uint64) {
		if size <= unused {
			unused -= size
		}
	}
	for i := range w.img.Sections {
		if s := &w.img.Sections[i]; !s.Loaded() && s.InFile() && !s.describesOldCode() {
			take(s.Size)
		}
	}
	for _, s := range w.unloaded {
		take(uint64(len(s.data)))
	}
	if len(w.img.Symbols) == 0 && !w.symbols.stayStripped { // the new table repeats the dynamic symbols
		names, _ := w.img.Tag(elf.DT_STRSZ)
		take(uint64(len(w.img.DynSymbols)+len(w.symbols.added)) * symbolSize)
		take(names)
	}
	return unused
}

// maxUnused returns how many bytes the gap may waste, which is more the more its readers would have to show.
func (w *Writer) maxUnused() uint64 {
	size := uint64(len(w.original.Data))
	switch {
	case slices.ContainsFunc(w.unloaded, func(s plannedSection) bool { return s.IsDebugInfo() }):
		return max(modestGap, size/4)
	case len(w.img.Symbols) > 0:
		return modestGap
	}
	return size / 200
}

// hasPlainDWARF reports whether some sections are DWARF that is not compressed. dwz refuses a file in which any section
// that is not loaded precedes one that is, and it reads no other DWARF.
func hasPlainDWARF(sections []plannedSection) bool {
	return slices.ContainsFunc(sections, func(s plannedSection) bool {
		return strings.HasPrefix(s.Name, ".debug_info") && elf.SectionFlag(s.Flags)&elf.SHF_COMPRESSED == 0
	})
}
