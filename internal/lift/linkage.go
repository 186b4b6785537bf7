package lift

import (
	"debug/elf"
	"strings"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// This file reads the ways that lead through the PLT and the GOT.

func (p *Program) inLinkageTable(addr uint64) bool {
	s := p.codeSection(addr)
	return s != nil && (s.Name == ".plt" || s.Name == ".iplt" || strings.HasPrefix(s.Name, ".plt."))
}

// linkageEntryAt reads the PLT entry at addr, if there is one.
func (p *Program) linkageEntryAt(addr uint64) (entry isa.LinkageEntry, ok bool) {
	if !p.inLinkageTable(addr) {
		return entry, false
	}
	return p.Arch.Idioms.ReadLinkageEntry(p.Image.From(addr), addr)
}

// ImportAt returns the symbol that the PLT entry at addr leads to, or nothing.
func (p *Program) ImportAt(addr uint64) string {
	entry, ok := p.linkageEntryAt(addr)
	if !ok || !p.inLinkageTable(entry.Jump) {
		return ""
	}
	return p.Image.ImportIn(entry.Slot)
}

// LinkageSlot returns the GOT slot of a PLT entry that does nothing but jump through it.
func (p *Program) LinkageSlot(addr uint64) (slot uint64, ok bool) {
	entry, ok := p.linkageEntryAt(addr)
	return entry.Slot, ok && entry.OnlyJumps && entry.Slot < p.end
}

// BoundTarget returns the function that an indirect call or jump through the GOT always reaches, when the linker
// has already bound it to this file.
func (p *Program) BoundTarget(in *decode.Inst, addr uint64) (uint64, bool) {
	if !in.PCRelative() || !p.inGOT(in.Target(addr)) {
		return 0, false
	}
	target, ok := p.Image.ConstantPointer(in.Target(addr))
	return target, ok && p.starts.has(target)
}

// destination returns where a call or jump always goes, if that is known.
func (p *Program) destination(in *decode.Inst, addr uint64) (uint64, bool) {
	if in.Flow.Direct() {
		return in.Target(addr), true
	}
	return p.BoundTarget(in, addr)
}

// pointeeOfSlot returns the address in this file that the loader puts in a GOT slot, or zero.
func (p *Program) pointeeOfSlot(slot uint64) (addr uint64) {
	if p.inGOT(slot) {
		for _, r := range p.Image.RelocationsIn(slot, slot+1) {
			addr, _ = p.Image.Pointee(r)
		}
	}
	return addr
}

func (p *Program) inGOT(addr uint64) bool { return p.got != nil && p.got.Contains(addr) }

// TargetReader is the instruction that goes where a call's target says.
type TargetReader struct {
	decode.Inst
	// Slot is the address of the word that holds the target, if that is fixed, and else zero.
	Slot uint64
}

// TargetReaderOf returns the call at site itself, or else the jump of a PLT entry that does nothing more.
func (p *Program) TargetReaderOf(site uint64) (r TargetReader) {
	r.Decode(p.Arch, p.Image.From(site))
	if r.PCRelative() {
		r.Slot = r.Target(site)
	}
	if r.Flow != isa.Call {
		return r
	}
	if entry, ok := p.linkageEntryAt(r.Target(site)); ok && entry.OnlyJumps {
		r.Decode(p.Arch, p.Image.From(entry.Jump))
		r.Slot = entry.Slot
	}
	return r
}

// OwnExportCalledAt returns the function of this file that the call at site reaches through the PLT or the GOT, unless
// another module defines its name too.
func (p *Program) OwnExportCalledAt(site uint64) (addr uint64, ok bool) {
	return p.ownExportIn(p.TargetReaderOf(site).Slot)
}

func (p *Program) ownExportIn(slot uint64) (addr uint64, ok bool) {
	if slot == 0 {
		return 0, false
	}
	types := &p.Arch.Relocations
	for _, r := range p.Image.RelocationsIn(slot, slot+1) {
		addr, ok = p.Image.Pointee(r)
		ok = ok && (r.Type == types.JumpSlot || r.Type == types.GlobDat)
		ok = ok && p.Image.DynSymbols[r.Symbol].Type() == elf.STT_FUNC // and so no IFUNC's resolver
	}
	return addr, ok
}
