package arm64

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// GoAdapter returns the code that stands between the askers and a look-up. It needs no stack. Go passes the
// arguments in x0 to x3, and no caller expects x8 to x12 to survive.
func (Target) GoAdapter(m *gotables.Module, lookup gotables.Lookup) target.Routine {
	a := adapter{module: m}
	a.setAddress(moduleRegister, m.Addr)
	if lookup.Kind == gotables.FindsRecord {
		a.askForOriginal()
	} else {
		a.exchangeForPiece()
	}
	a.aimExits()
	a.refer(target.Branch26, lookup.Entry, arm64.Jump)
	return a.Routine
}

const moduleRegister isa.Reg = 10

type adapter struct {
	target.Routine
	module *gotables.Module
	exits  []uint64 // the offsets of the branches to the final jump
}

// askForOriginal replaces a pc in a copy by its original's entry, and one in the gap before the copies by zero.
func (a *adapter) askForOriginal() {
	a.findPiece(0)
	a.add(0x8b080180) // add  x0, x12, x8
	a.add(0x3100051f) // cmn  w8, #1
	a.add(0x9a8003e0) // csel x0, xzr, x0, eq
}

// exchangeForPiece replaces a record by that of the piece which holds the pc, if that is a piece of its copy.
func (a *adapter) exchangeForPiece() {
	a.add(arm64.Compare(1, moduleRegister))
	a.exitIf(arm64.Equal.Opposite())
	a.findPiece(2)
	a.add(0xb940000b) // ldr  w11, [x0]
	a.add(0x6b0b011f) // cmp  w8, w11
	a.add(0x9a800120) // csel x0, x9, x0, eq
}

// findPiece goes on to the look-up unless a pc has a new record. Otherwise it searches as the runtime does, and leaves
// that record in x9, the number that stands before it in w8, and the start of the text in x12.
func (a *adapter) findPiece(pc isa.Reg) {
	fromPC := arm64.Word(pc) << 5
	a.loadField(8, gotables.MaxPC)
	a.add(arm64.Compare(pc, 8))
	a.exitIf(arm64.NotBelow)
	a.setAddress(8, a.module.Code.End)
	a.add(arm64.Compare(pc, 8))
	a.exitIf(arm64.NotBelow.Opposite())

	// The bucket gives the first function to try.
	a.loadField(8, gotables.MinPC)    // ldr  x8, minpc
	a.add(0xcb080008 | fromPC)        // sub  x8, pc, x8
	a.add(0xd34cfd09)                 // lsr  x9, x8, #12
	a.add(0x8b090929)                 // add  x9, x9, x9, lsl #2
	a.loadField(11, gotables.Buckets) // ldr  x11, findfunctab
	a.add(0x8b090969)                 // add  x9, x11, x9, lsl #2
	a.add(0xd3482d08)                 // ubfx x8, x8, #8, #4
	a.add(0x8b080128)                 // add  x8, x9, x8
	a.add(0x39401108)                 // ldrb w8, [x8, #4]
	a.add(0xb9400129)                 // ldr  w9, [x9]
	a.add(0x8b090108)                 // add  x8, x8, x9

	// The function before the first that starts after the pc is the one.
	a.loadField(9, gotables.Index)   //    ldr  x9, ftab
	a.add(0x8b080d29)                //    add  x9, x9, x8, lsl #3
	a.loadField(12, gotables.Text)   //    ldr  x12, text
	a.add(0xcb0c000b | fromPC)       //    sub  x11, pc, x12
	a.add(0xb8408d28)                // 1: ldr  w8, [x9, #8]!
	a.add(0x6b08017f)                //    cmp  w11, w8
	a.add(0x54ffffc2)                //    b.hs 1b
	a.add(0xb85fc129)                //    ldur w9, [x9, #-4]
	a.loadField(8, gotables.Records) //    ldr  x8, pclntable
	a.add(0x8b090109)                //    add  x9, x8, x9
	a.add(0xb85fc128)                //    ldur w8, [x9, #-4]
}

func (a *adapter) add(words ...arm64.Word) { a.Code = arm64.Append(a.Code, words...) }

// refer adds instructions that name an old address.
func (a *adapter) refer(kind target.FieldKind, addr uint64, words ...arm64.Word) {
	field := target.Field{At: uint32(len(a.Code)), Kind: kind}
	a.Fixups = append(a.Fixups, target.RoutineFixup{Field: field, Base: target.InProgram, Offset: addr})
	a.add(words...)
}

func (a *adapter) setAddress(r isa.Reg, addr uint64) {
	a.refer(target.PageAndOffset, addr, arm64.Adrp(r), arm64.AddImm(r, r, 0))
}

func (a *adapter) loadField(r isa.Reg, f gotables.Field) {
	a.add(arm64.Load64.At(r, moduleRegister, uint32(a.module.At(f)-a.module.Addr)))
}

func (a *adapter) exitIf(c isa.Cond) {
	a.exits = append(a.exits, uint64(len(a.Code)))
	a.add(arm64.Branch(c))
}

// aimExits makes the exits lead to the next instruction.
func (a *adapter) aimExits() {
	for _, at := range a.exits {
		branch := arm64.WordAt(a.Code[at:]).Aimed(isa.Cond19, at, uint64(len(a.Code)))
		copy(a.Code[at:], arm64.Append(nil, branch))
	}
}
