package arm64

import (
	"encoding/binary"

	"github.com/temper-opt/temper/internal/isa"
)

// Decode reads the instruction at the start of code. It reports false when the bytes are cut short, or are no
// instruction that can be moved safely.
//
// Only a few classes of encoding depend on their own address or change the flow, so only those are known one by one.
// An unallocated word in any other class traps wherever it stands.
func Decode(in *isa.Inst, code []byte) bool {
	if len(code) < Len {
		return false
	}
	w := wordAt(code)
	*in = isa.Inst{Len: Len}
	binary.LittleEndian.PutUint32(in.Encoding[:], uint32(w))

	switch w.group() {
	case unallocated:
		in.Flow = isa.Trap
		if w == 0 {
			in.Role = isa.Filler
		}
		return w>>16 == 0 // udf
	case control:
		return w.decodeControl(in)
	case immediates:
		if w.isPCRelative() {
			w.decodeAddress(in)
		}
	case loadStore:
		if w.isLiteralLoad() {
			in.Ref.Kind, in.Disp = isa.Literal19, w.signed(5, 19)*Len-Len
		}
	}
	return !w.authenticatesByPC()
}

// authenticatesByPC recognizes the instructions of FEAT_PAuth_LR, whose signatures depend on where they stand.
func (w word) authenticatesByPC() bool {
	return w.is(0xffc0001f, 0xf380001f) || w.is(0xffff8000, 0xdac18000)
}

func (w word) decodeAddress(in *isa.Inst) {
	distance := w.signed(5, 19)<<2 | int32(w.bits(29, 2))
	if w.wide() {
		in.Ref.Kind, in.Disp = isa.Page21, distance
	} else {
		in.Ref.Kind, in.Disp = isa.Adr21, distance-Len
	}
}

func (w word) decodeControl(in *isa.Inst) bool {
	direct := func(flow isa.Flow, kind isa.RefKind, instructions int32) bool {
		in.Flow, in.Ref.Kind, in.Imm = flow, kind, int64(instructions)*Len-Len
		return true
	}
	switch {
	case w.is(0xfc000000, 0x14000000):
		return direct(isa.Jump, isa.Branch26, w.signed(0, 26))
	case w.is(0xfc000000, 0x94000000):
		return direct(isa.Call, isa.Branch26, w.signed(0, 26))
	case w.is(0xff00000e, 0x5400000e): // b.al and b.nv
		return direct(isa.Jump, isa.Cond19, w.signed(5, 19))
	case w.is(0xff000000, 0x54000000):
		in.Cond = isa.Cond(w.bits(0, 5))
		return direct(isa.Branch, isa.Cond19, w.signed(5, 19))
	case w.is(0x7e000000, 0x34000000):
		in.Cond = IfZero(w.orSP(rd), w.wide()) | isa.Cond(w.bits(24, 1))
		return direct(isa.Branch, isa.Cond19, w.signed(5, 19))
	case w.is(0x7e000000, 0x36000000):
		in.Cond = IfClear(w.orSP(rd), w.bits(31, 1)<<5|w.bits(19, 5)) | isa.Cond(w.bits(24, 1))
		return direct(isa.Branch, isa.Test14, w.signed(5, 14))
	case w.is(0xff000000, 0xd4000000):
		return w.decodeException(in)
	case w.is(0xfe000000, 0xd6000000):
		return w.decodeIndirect(in)
	case w == nop:
		in.Role = isa.Nop
	case w.isMarker():
		in.Role = isa.BranchMarker
	}
	return w.is(0xffc00000, 0xd5000000) && w != pacm
}

func (w word) decodeException(in *isa.Inst) bool {
	const supervisorCall, breakpoint, halt = 0xd4000001, 0xd4200000, 0xd4400000
	in.Flow = isa.Trap
	switch w & 0xffe0001f {
	case supervisorCall:
		in.Flow = isa.System
	case breakpoint, halt:
	default:
		in.Role = isa.Filler
		return w == lldFiller
	}
	return true
}

func (w word) decodeIndirect(in *isa.Inst) bool {
	const calls = 1 << 21
	switch jump := w &^ calls; {
	case w.is(0xfffffc1f, 0xd65f0000), w.is(0xfffffbff, 0xd65f0bff): // ret, retaa and retab
		in.Flow = isa.Return
	case !jump.is(0xfffffc1f, 0xd61f0000) && !jump.is(0xfffff81f, 0xd61f081f) && !jump.is(0xfffff800, 0xd71f0800):
		return false
	case w&calls != 0:
		in.Flow = isa.IndirectCall
	default:
		in.Flow = isa.IndirectJump
	}
	return true
}

// isPlainIndirect reports whether the instruction is a br or a blr, which checks no signature.
func (w word) isPlainIndirect() bool { return w.is(0xffdffc1f, 0xd61f0000) }
