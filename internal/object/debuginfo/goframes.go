package debuginfo

import (
	"encoding/binary"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
)

// The call frame instructions that describe a Go frame.
const (
	frameAdvance4    = 0x04
	frameSameValue   = 0x08
	frameDefine      = 0x0c
	frameSetOffset   = 0x0e
	frameValueOffset = 0x14
	frameSavedAt     = 0x80
)

// addGoFrames describes the frames of Go's copies in .debug_frame, which is all that debuggers have for Go.
func (a *assembly) addGoFrames(arch *isa.Arch, module *gotables.Module, origins *origin.Map) {
	cie := a.addFrameEntry(goCIE(arch))
	fde := goFDE{arch: arch}
	finish := func() {
		if fde.function != nil {
			a.addFrameEntry(fde.encode(cie))
		}
	}
	for span := range origins.AllParts() {
		var function *gotables.Func
		if span.Kind.IsInCopy() {
			function = module.Find(span.Described())
		}
		if function != fde.function {
			finish()
			fde.begin(module, function, uint64(span.New))
		}
		if function != nil {
			fde.add(span)
		}
	}
	finish()
}

// goCIE returns the body of the entry that says how a call leaves the frame.
func goCIE(arch *isa.Arch) []byte {
	const cieID, version, noAugmentation = 0xffffffff, 3, 0
	cfi := &arch.CFI
	b := append(wire.AppendFixed(nil, cieID, 4), version, noAugmentation)
	b = wire.AppendUnsigned(b, cfi.CodeAlign)
	b = wire.AppendSigned(b, cfi.DataAlign)
	b = append(b, cfi.ReturnAddress)
	b = append(b, frameDefine, cfi.StackPointer, byte(arch.ReturnAddressSize))
	b = appendReturnRule(b, cfi, arch.ReturnAddressSize)
	return append(b, frameValueOffset, cfi.StackPointer, 0)
}

// appendReturnRule says that the return address lies some bytes below the frame's address, or for none in its register.
func appendReturnRule(b []byte, cfi *isa.CFI, below int32) []byte {
	if below == 0 {
		return append(b, frameSameValue, cfi.ReturnAddress)
	}
	return wire.AppendUnsigned(append(b, frameSavedAt|cfi.ReturnAddress), uint64(-int64(below)/cfi.DataAlign))
}

// A goFDE describes an unbroken run of spans that stand for one function.
type goFDE struct {
	arch       *isa.Arch
	function   *gotables.Func // nil between two runs
	oldSizes   gotables.Rows
	start, end uint64
	program    []byte

	// The program's last row starts at rowAddr.
	rowAddr   uint64
	frameSize int32
}

func (d *goFDE) begin(module *gotables.Module, function *gotables.Func, addr uint64) {
	*d = goFDE{arch: d.arch, function: function, oldSizes: d.oldSizes, start: addr, rowAddr: addr}
	if function != nil {
		d.oldSizes = module.Rows(function, gotables.FrameSize, d.oldSizes)
	}
}

// add gives each byte of a span the frame size of its origin.
func (d *goFDE) add(span origin.Extent) {
	start, end := span.Source()
	entry, rows := d.function.Entry, d.oldSizes
	offset := uint32(start - entry)
	d.setFrameSize(uint64(span.New), rows.At(offset)+int32(span.Depth))
	for i := rows.Find(offset); i+1 < len(rows); i++ {
		boundary := entry + uint64(rows[i].End)
		if boundary >= end {
			break
		}
		d.setFrameSize(span.Project(boundary), rows[i+1].Value)
	}
	d.end = uint64(span.End)
}

func (d *goFDE) setFrameSize(addr uint64, size int32) {
	if size == d.frameSize || size < 0 {
		return
	}
	step := (addr - d.rowAddr) / d.arch.CFI.CodeAlign
	offset := uint64(size) + uint64(d.arch.ReturnAddressSize)
	d.program = wire.AppendFixed(append(d.program, frameAdvance4), step, 4)
	d.program = wire.AppendUnsigned(append(d.program, frameSetOffset), offset)
	if d.arch.Link != isa.NoReg { // Go saves it at the bottom of the frame
		d.program = appendReturnRule(d.program, &d.arch.CFI, size)
	}
	d.rowAddr, d.frameSize = addr, size
}

// encode returns the entry's body, for the CIE at an offset.
func (d *goFDE) encode(cie uint64) []byte {
	b := wire.AppendFixed(nil, cie, 4)
	b = wire.AppendFixed(b, d.start, addressSize)
	b = wire.AppendFixed(b, d.end-d.start, addressSize)
	return append(b, d.program...)
}

// addFrameEntry adds a body with its length and padding, and returns its offset.
func (a *assembly) addFrameEntry(body []byte) uint64 {
	entry := append(make([]byte, 4), body...)
	entry = append(entry, make([]byte, -len(entry)&(addressSize-1))...)
	binary.LittleEndian.PutUint32(entry, uint32(len(entry)-4))
	return a.extend(frameSection, entry)
}
