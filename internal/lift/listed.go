package lift

import (
	"encoding/binary"

	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// skipListed skips the functions that a table outside the code lists for the kernel, a tracer or an unknown reader.
func (p *Program) skipListed() {
	const startIP, descriptorSize = 8, 32 // of struct rseq_cs
	p.skipEntries("__rseq_cs", startIP, descriptorSize, LookedUpByPC)
	p.skipEntries("__patchable_function_entries", 0, pointerSize, PatchableEntry)
	p.skipEntries("__mcount_loc", 0, pointerSize, PatchableEntry)
	for _, region := range p.Image.UnknownRegions() {
		p.skipMentioned(region)
	}
}

// skipEntries skips the functions that a section's records point to.
func (p *Program) skipEntries(name string, first, stride uint64, reason Reason) {
	img := p.Image
	section := img.Section(name)
	data := img.Content(section)
	for at := first; at+pointerSize <= uint64(len(data)); at += stride {
		addr := binary.LittleEndian.Uint64(data[at:])
		for _, r := range img.RelocationsIn(section.Addr+at, section.Addr+at+1) {
			addr, _ = img.Pointee(r)
		}
		// The room for a patch may start before the entry.
		var in decode.Inst
		for p.findPart(addr) < 0 && in.Decode(p.Arch, img.From(addr)) && in.IsNop() {
			addr += uint64(in.Len)
		}
		p.skipAt(addr, reason)
	}
}

// skipMentioned skips each function that bytes of an unknown format may refer to: by address, or by distance from the
// field or from the region's start. An entry counts too, since offsets from it may follow, as in LLVM's stack maps.
func (p *Program) skipMentioned(region elfimage.Region) {
	mention := func(addr uint64) {
		if p.starts.has(addr) {
			p.skipAt(addr, UnknownTable)
		}
	}
	loaded := region.Addr != 0
	for at := range max(len(region.Data)-3, 0) {
		field := region.Data[at:]
		word := binary.LittleEndian.Uint32(field)
		if loaded {
			distance := uint64(int32(word))
			mention(region.Addr + uint64(at) + distance)
			mention(region.Addr + distance)
		}
		switch {
		case !p.Image.Movable():
			mention(uint64(word))
		case !loaded && len(field) >= pointerSize:
			mention(binary.LittleEndian.Uint64(field))
		}
	}
	if !loaded {
		return
	}
	end := region.Addr + uint64(len(region.Data))
	for _, r := range p.Image.RelocationsIn(region.Addr, end) {
		if addr, ok := p.Image.Pointee(r); ok {
			p.skipAt(addr, UnknownTable)
		}
	}
	for i := p.partsBefore(region.Addr); i < p.partsBefore(end); i++ {
		p.parts[i].skipFor(UnknownTable) // a segment that covers code
	}
}
