package link

import (
	"cmp"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// reaimPointers spares calls through pointers the jump at the old entry, where no program can tell.
// It returns what the pointers to each such entry now hold.
func (p *placement) reaimPointers(w *elfimage.Writer, program *lift.Program) map[uint64]uint64 {
	pointers := map[uint64]uint64{}
	if program.Go == nil {
		return pointers
	}
	for slot, method := range program.Go.MethodSlots() {
		if entry, isCopied := p.entries[method]; isCopied {
			w.SetPointer(slot, entry)
			pointers[method] = entry
		}
	}
	return pointers
}

// pointerTo returns the address that pointers to a function hold in the new file.
func (p *placement) pointerTo(oldEntry uint64) uint64 {
	return cmp.Or(p.pointers[oldEntry], oldEntry)
}
