package debuginfo

import (
	"debug/dwarf"
	"errors"

	"github.com/temper-opt/temper/internal/base/wire"
)

// The flags in the header of a unit's macros.
const (
	macrosAreLong     = 1
	macrosHaveLines   = 2
	macrosHaveOpcodes = 4
)

// The opcodes of macros. In a split unit of DWARF 4, GCC gives those with an offset an index instead.
const (
	macroDefine        = 1
	macroUndefine      = 2
	macroStartFile     = 3
	macroEndFile       = 4
	macroDefineOffset  = 5
	macroUndefOffset   = 6
	macroImport        = 7
	macroDefineIndexed = 11
	macroUndefIndexed  = 12
)

// updateMacros has each unit's macros name its line table at the new place.
func (a *assembly) updateMacros() {
	for _, u := range a.units {
		if u.joined != nil {
			u = u.joined
		}
		macros := u.root.find(dwarf.AttrMacros, attrOldMacros)
		if macros == nil {
			continue
		}
		r := readerAt(a.input[macroSection], macros.value)
		r.Fixed(2) // the version
		flags := r.Byte()
		size := macroOffsetSize(flags)
		old := r.Fixed(size)
		if flags&macrosHaveLines != 0 && !r.Failed() {
			putFixed(a.section(macroSection)[r.At-size:], a.lineOffsets.moved(old), size)
		}
	}
}

func macroOffsetSize(flags byte) int { return 4 << (flags & macrosAreLong) }

// joinMacros moves a split unit's macros to the program's sections, with their texts written out.
func (s *source) joinMacros(t *task, u *unit) {
	if old := u.root.find(dwarf.AttrMacroInfo); old != nil {
		old.value += s.addInput(macroInfoSection, u.home[macroInfoSection])
	}
	old, lines := u.root.find(dwarf.AttrMacros, attrOldMacros), u.root.find(dwarf.AttrStmtList)
	if old == nil || lines == nil {
		u.root.remove(dwarf.AttrMacros, attrOldMacros)
		return
	}
	r := readerAt(u.home[macroSection], old.value)
	out := wire.AppendFixed(nil, r.Fixed(2), 2)
	flags := r.Byte()
	out = wire.AppendFixed(append(out, flags&macrosAreLong|macrosHaveLines), lines.value, macroOffsetSize(flags))
	if flags&macrosHaveLines != 0 {
		r.Fixed(macroOffsetSize(flags))
	}
	for opcode := r.Byte(); opcode != 0 && t.err == nil; opcode = r.Byte() {
		out = u.appendMacro(t, out, &r, opcode, flags)
	}
	if r.Failed() || flags&macrosHaveOpcodes != 0 {
		t.fail(errors.New("the macros of a split unit are not understood"))
	}
	old.value = s.addInput(macroSection, append(out, 0))
}

func (u *unit) appendMacro(t *task, out []byte, r *wire.Reader, opcode, flags byte) []byte {
	start := r.At - 1
	switch opcode {
	case macroDefine, macroUndefine:
		r.Unsigned()
		readText(r)
	case macroStartFile:
		r.Unsigned()
		r.Unsigned()
	case macroEndFile:
	case macroDefineOffset, macroUndefOffset, macroDefineIndexed, macroUndefIndexed:
		out = wire.AppendUnsigned(append(out, macroUndefine-opcode&1), r.Unsigned())
		text := u.text(t, &attribute{form: formStringIndex, value: r.Unsigned()})
		return append(append(out, text...), 0)
	case macroImport:
		r.Fixed(macroOffsetSize(flags)) // nothing has filled in its offset, since no linker sees the file
		return out
	default:
		r.Fail()
	}
	return append(out, r.Data[start:r.At]...)
}
