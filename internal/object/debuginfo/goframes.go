package debuginfo

import (
	"encoding/binary"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
)

// The operations of a frame description, and x86-64's numbers for two registers.
const (
	frameAdvance4    = 0x04
	frameDefine      = 0x0c
	frameSetOffset   = 0x0e
	frameValueOffset = 0x14
	frameSavedAt     = 0x80

	stackPointer, returnAddress = 7, 16
)

// addGoFrames describes the frames of Go's copies in .debug_frame, which is all that debuggers have for Go.
func (w *writer) addGoFrames(module *gotables.Module, origins *origin.Map) {
	const version, minusEight = 3, 0x78
	common := w.addFrameEntry([]byte{
		0xff, 0xff, 0xff, 0xff, version, 0, 1, minusEight, returnAddress,
		frameDefine, stackPointer, 8, frameSavedAt | returnAddress, 1, frameValueOffset, stackPointer, 0,
	})
	var rows gotables.Rows
	for rest := origins.Spans; len(rest) > 1; {
		f := module.Find(rest[0].Described())
		if f == nil || rest[0].Kind == origin.Gap {
			rest = rest[1:]
			continue
		}
		rows = module.Rows(f, gotables.FrameSize, rows)
		start := rest[0].New
		var steps []byte
		at, size := start, int32(0)
		set := func(addr uint32, to int32) {
			if to != size && to >= 0 {
				steps = wire.AppendFixed(append(steps, frameAdvance4), uint64(addr-at), 4)
				steps, at, size = wire.AppendUnsigned(append(steps, frameSetOffset), uint64(to)+8), addr, to
			}
		}
		for ; rest[0].Kind != origin.Gap && module.Find(rest[0].Described()) == f; rest = rest[1:] {
			s, offset := rest[0], uint32(rest[0].Described()-f.Entry)
			set(s.New, rows.At(offset)+int32(s.Depth))
			for i := rows.Find(offset); s.Kind == origin.Copied && i+1 < len(rows) && rows[i].End-offset < rest[1].New-s.New; i++ {
				set(s.New+rows[i].End-offset, rows[i+1].Value)
			}
		}
		head := wire.AppendFixed(wire.AppendFixed(wire.AppendFixed(nil, common, 4), uint64(start), 8), uint64(rest[0].New-start), 8)
		w.addFrameEntry(append(head, steps...))
	}
}

func (w *writer) addFrameEntry(body []byte) uint64 {
	entry := append(make([]byte, 4), body...)
	entry = append(entry, make([]byte, -len(entry)&7)...)
	binary.LittleEndian.PutUint32(entry, uint32(len(entry)-4))
	return w.extend(frameSection, entry)
}
