package lift

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// lowestAddress is below any address of a fixed-address program, and above nearly all offsets into structures.
const lowestAddress = 0x10000

// mayBeAddress reports whether a number is in the range of a fixed-address program's addresses.
func mayBeAddress(n uint64) bool { return n >= lowestAddress && n < elfimage.AddressLimit }

// addPointer records that the program holds addr as a pointer, and reports whether it points at code or its end.
func (p *Program) addPointer(addr uint64) (isCode bool) {
	p.targets.add(addr)
	if !p.inCodeOrAtEnd(addr) {
		return false
	}
	p.pointers.add(addr)
	p.frozen.add(addr)
	return true
}

// scanOperands records the addresses that an instruction forms, and returns one that lies in code.
func (p *Program) scanOperands(in *decode.Inst, addr uint64) (ref reference, isCode bool) {
	if !p.Image.Movable() {
		ref, isCode = p.scanImmediate(in, addr)
		if !in.HasRef() && in.Disp >= lowestAddress && !p.isNoGoPointer(uint64(in.Disp)) {
			p.addPointer(uint64(in.Disp))
		}
	}
	// The operand of a trap is a signature, and that of a NOP means nothing.
	if in.PCRelative() && in.Flow != isa.Trap && !in.IsNop() {
		relative, relativeIsCode := p.scanNamed(in, addr, in.Target(addr))
		if relativeIsCode {
			return relative, true
		}
	}
	return ref, isCode
}

// scanImmediate is scanOperands for an immediate, in a fixed-address program.
func (p *Program) scanImmediate(in *decode.Inst, addr uint64) (ref reference, isCode bool) {
	number := uint64(in.Imm)
	if in.ImmLen < p.Arch.Idioms.AddressLen || p.isNoGoPointer(number) {
		return ref, false
	}
	p.targets.add(number)
	ref = reference{target: uint32(number), mayBeNumber: true}
	switch {
	case p.inCodeOrAtEnd(number) && in.Has(isa.FormsImmediate):
		p.pointers.add(number)
		ref.isBound = p.usesAsBound(p.Image.From(addr))
	case p.isPartBoundary(number) && in.Has(isa.Calculates):
		ref.isBound = true
	default:
		return reference{}, false
	}
	return ref, true
}

// scanNamed is scanOperands for an operand that is relative to the pc or to a page. Its target may also be a GOT slot
// that holds a bound.
func (p *Program) scanNamed(in *decode.Inst, addr, target uint64) (ref reference, isCode bool) {
	isCode = p.addPointer(target)
	if isCode {
		ref = reference{target: uint32(target), accesses: !in.Has(isa.OnlyFormsAddress)}
		ref.isBound = !ref.accesses && p.usesAsBound(p.Image.From(addr))
		return ref, true
	}
	if in.Flow != isa.Next {
		return ref, false
	}
	pointee := p.pointeeOfSlot(target)
	if p.inCodeOrAtEnd(pointee) && p.usesAsBound(p.Image.From(addr)) {
		p.frozen.add(pointee)
		return reference{target: uint32(pointee), isBound: true}, true
	}
	return ref, false
}

// noteTableAddresses records the operands that may be the addresses of tables.
func (s *scanner) noteTableAddresses(in *decode.Inst, addr uint64) {
	fixed := !s.Image.Movable()
	if fixed && mayBeAddress(uint64(in.Imm)) && in.Has(isa.FormsImmediate) {
		s.data = append(s.data, uint32(in.Imm))
	}
	switch {
	case in.PCRelative():
		if in.Has(isa.OnlyFormsAddress) {
			s.data = append(s.data, uint32(in.Target(addr)))
		}
	case fixed && !in.HasRef() && in.Disp >= lowestAddress:
		s.data = append(s.data, uint32(in.Disp))
		if in.Has(isa.ScalesIndex) {
			s.indexed = append(s.indexed, uint32(in.Disp))
		}
	}
}
