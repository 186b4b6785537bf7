package link

import (
	"cmp"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// reaimPointers aims words of data at the copies, where no program can tell. That spares calls through pointers the
// jump at the old entry, and keeps a threaded interpreter in its copy.
// A counting copy samples pointers and knows a function by its old entry, so only its labels are changed.
// It returns what the pointers to each such old address now hold.
func (p *placement) reaimPointers(w *elfimage.Writer, program *lift.Program, isCounting bool) map[uint64]uint64 {
	pointers := map[uint64]uint64{}
	if program.Go != nil && !isCounting {
		for slot, method := range program.Go.MethodSlots() {
			if entry, isCopied := p.entries[method]; isCopied {
				w.SetPointer(slot, entry)
				pointers[method] = entry
			}
		}
	}
	// Two labels with nothing but a jump between them may share a place in the copy. Only one may have its address.
	owners := map[uint64]uint64{}
	assumed := p.assumedPointers(program.Image)
	for slot, old := range program.ReaimableSlots {
		entry, isCopied := p.entries[old]
		if !isCopied || assumed[old] || isCounting && program.FunctionAt(old).Addr == old {
			continue
		}
		owners[entry] = cmp.Or(owners[entry], old)
		if owners[entry] == old {
			w.SetPointer(slot, entry)
			pointers[old] = entry
		}
	}
	return pointers
}

// assumedPointers returns the addresses in the old jump tables that have private ones, which take those words as known.
func (p *placement) assumedPointers(img *elfimage.Image) map[uint64]bool {
	const wordSize = 8
	assumed := map[uint64]bool{}
	for i := range p.copies {
		for _, t := range p.copies[i].Tables {
			for _, r := range img.RelocationsIn(t.Old, t.Old+wordSize*uint64(len(t.Entries))) {
				assumed[r.Addend] = true
			}
		}
	}
	return assumed
}

// pointerTo returns the address that pointers to a function hold in the new file.
func (p *placement) pointerTo(oldEntry uint64) uint64 {
	return cmp.Or(p.pointers[oldEntry], oldEntry)
}
