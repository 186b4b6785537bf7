package amd64

import (
	"encoding/binary"

	"github.com/temper-opt/temper/internal/isa"
	x86 "github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// Guard adds a cmp of the index register.
func (Target) Guard(code *target.Code, d *lift.Dispatch, entries int) isa.Cond {
	add(code, isa.Operation{Op: isa.CompareImm, Src: d.Load.Mem.Index, Imm: int64(entries)})
	return x86.NotBelow
}

// Dispatch keeps the load's registers, which still point to the old table, and gives it the displacement that leads
// from there to the private one.
func (Target) Dispatch(code *target.Code, d *lift.Dispatch) {
	if d.Narrowed {
		addNarrowedDispatch(code, d)
		return
	}
	addTableLoad(code, appendPrefix(code.Bytes, d), d.Load, d.Base)
}

// addNarrowedDispatch loads an offset where the original loads an address, and adds the base register to it.
func addNarrowedDispatch(code *target.Code, d *lift.Dispatch) {
	base, index := d.Load.Mem.Base, d.Load.Mem.Index
	load := d.Load
	load.Op = isa.LoadSigned32
	load.Mem.Scale = 4
	if d.SpendsIndex() {
		load.Dst = index
	}
	addTableLoad(code, code.Bytes, load, d.Base)

	sum := isa.Operation{Op: isa.Add, Dst: load.Dst, Src: base}
	if d.Load.Dst == base {
		sum.Dst, sum.Src = base, index
	}
	if d.KeepsFlags {
		sum.Op, sum.Mem = isa.LoadAddress, isa.Memory{Base: sum.Dst, Index: sum.Src, Scale: 1}
	}
	extended := x86.Append(code.Bytes, sum)
	if d.Load.Op == isa.JumpMem {
		extended = x86.Append(appendPrefix(extended, d), isa.Operation{Op: isa.JumpReg, Src: index})
	}
	code.Add(extended, target.Field{})
}

// addTableLoad ends a run with a load whose base register holds base.
func addTableLoad(code *target.Code, extended []byte, load isa.Operation, base uint64) {
	load.Mem.Disp = x86.Later
	extended = x86.Append(extended, load)
	binary.LittleEndian.PutUint32(extended[len(extended)-fieldLen:], uint32(-base))
	addEndingIn(target.Add32, code, extended)
}

// appendPrefix keeps the notrack of the original's jump.
func appendPrefix(code []byte, d *lift.Dispatch) []byte {
	if d.Untracked {
		return x86.AppendUntracked(code)
	}
	return code
}
