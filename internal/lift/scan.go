package lift

import (
	"context"
	"errors"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// scanner reads one part after another, and reuses its slices.
type scanner struct {
	*Program
	transfers []transfer
	data      []uint32 // addresses that may be those of tables
	indexed   []uint32 // those of them that come with an index
	inner     []uint64 // targets within the part
	// lastCall is the address of the call whose flags are still unchanged, or zero.
	lastCall uint64
	goRows   gotables.Rows
}

// scanParts decodes every part.
func (p *Program) scanParts(ctx context.Context) error {
	return p.Workers.Each(ctx, len(p.parts), func() func(int) error {
		s := scanner{Program: p}
		return func(i int) error {
			s.scan(&p.parts[i])
			return nil
		}
	})
}

func (s *scanner) scan(pt *part) {
	s.transfers, s.data, s.indexed, s.inner = s.transfers[:0], s.data[:0], s.indexed[:0], s.inner[:0]
	section := s.codeSection(pt.start)
	if section == nil || !section.Contains(pt.end-1) || pt.skip != Eligible {
		pt.skip, pt.leaves = UnknownFrames, true
		return // scanOtherCode sees to its bytes
	}
	if s.inLinkageTable(pt.start) {
		pt.skipFor(LinkageTable)
	}
	if len(s.Image.RelocationsIn(pt.start, pt.end)) > 0 {
		pt.skipFor(TextRelocations)
	}
	if pt.goFunc != nil {
		s.judgeGo(pt)
	} else {
		s.scanFrames(pt, pt.fde)
	}
	code := s.Image.From(pt.start)
	if !s.scanInstructions(pt, code) {
		pt.skipFor(Undecodable)
		pt.leaves, pt.calls = true, nil
		s.sweep(pt.start, pt.end)
		return
	}
	for _, target := range s.inner {
		if s.targets.add(target); !s.starts.has(target) {
			pt.skipFor(Overlapping)
			s.sweep(pt.start, pt.end)
			break
		}
	}
	if pt.jumpsIndirectly {
		pt.data, pt.indexed = distinct(s.data), distinct(s.indexed)
	}
	pt.startsPatchable = pt.fde != nil && s.Arch.Idioms.StartsPatchable(code)
	pt.transfers = slices.Clone(s.transfers)
}

func distinct(addrs []uint32) []uint32 {
	slices.Sort(addrs)
	return slices.Clone(slices.Compact(addrs))
}

func (s *scanner) scanFrames(pt *part, fde *unwind.FDE) {
	if s.Frames.CIEs[fde.CIE].Signal {
		pt.skipFor(SignalFrame)
	}
	err := s.Frames.Walk(fde, func(row *unwind.Row) {
		if row.Addr == pt.start {
			pt.midFrame = !row.AtEntry()
		}
	})
	if errors.Is(err, unwind.ErrReadsPC) {
		pt.skipFor(FramesReadPC)
	} else if err != nil {
		pt.skipFor(UnknownFrames)
	}
	if fde.LSDA == 0 {
		return
	}
	table, err := s.Frames.LSDA(fde)
	if err != nil {
		pt.skipFor(UnknownFrames)
		return
	}
	for _, site := range table.Sites {
		switch {
		case site.Pad == 0:
		case site.Pad > elfimage.AddressLimit:
			pt.skipFor(UnknownFrames)
		case pt.contains(site.Pad):
			s.inner = append(s.inner, site.Pad)
		default:
			s.targets.add(site.Pad)
			s.transfers = append(s.transfers, transfer{site: uint32(site.Start), target: uint32(site.Pad)})
		}
	}
}

// scanInstructions reports whether the part decodes cleanly to its end.
func (s *scanner) scanInstructions(pt *part, code []byte) bool {
	var in isa.Inst
	var word, bits uint64 // instruction starts, gathered to spare the shared set
	var history [2][]byte // the last two instructions
	runsOn := true
	s.lastCall = 0
	addr := pt.start
	// A plain instruction says nothing, unless it is long enough to hold an address, in code that has such constants.
	plain, noConstants := s.Arch.Plain(), pt.goFunc != nil || s.Image.Movable()
	for ; addr < pt.end; addr += uint64(in.Len) {
		at := code[addr-pt.start:]
		if addr/64 != word {
			s.starts.addWord(word, bits)
			word, bits = addr/64, 0
		}
		bits |= 1 << (addr % 64)
		if s.lastCall == 0 {
			if in.Len = uint8(plain.Of(at)); in.Len > 0 && (noConstants || in.Len < s.Arch.Idioms.MinLenWithAddress) {
				runsOn, history[0], history[1] = true, history[1], at
				continue
			}
		}
		if !in.Decode(s.Arch, at) || in.PCRelative() && s.isOutOfReach(in.Target(addr)) {
			return false
		}
		if s.lastCall != 0 {
			s.watchFlags(pt, &in)
		}
		if in.Flow != isa.Next {
			if !s.scanFlow(pt, &in, addr) {
				return false
			}
			if in.Flow == isa.Return && pt.fde != nil && s.Arch.Idioms.CallsMoreStack(history[0], history[1]) {
				pt.skipFor(SplitStack)
			}
		}
		if in.Role == isa.SplitStackCheck {
			pt.skipFor(SplitStack)
		}
		if ref, ok := s.scanOperands(&in, addr); ok {
			pt.references = append(pt.references, ref)
		} else {
			s.noteData(&in, addr)
		}
		if !in.IsPadding() {
			runsOn = in.Flow.Continues() && !in.Flow.IsCall()
		}
		history[0], history[1] = history[1], at
	}
	s.starts.addWord(word, bits)
	if pt.leaves = pt.leaves || runsOn; runsOn {
		s.targets.add(pt.end)
		s.pinned.add(pt.end)
	}
	return addr == pt.end
}

// isOutOfReach reports whether an address lies so far below zero that an operand in a copy might not reach it.
func (p *Program) isOutOfReach(addr uint64) bool {
	return int64(addr) < elfimage.AddressLimit-p.Arch.Idioms.OperandReach
}

func (s *scanner) scanFlow(pt *part, in *isa.Inst, addr uint64) (plausible bool) {
	switch in.Flow {
	case isa.Return:
		pt.leaves = true
	case isa.IndirectJump:
		pt.leaves, pt.jumpsIndirectly = true, pt.jumpsIndirectly || !in.PCRelative()
	case isa.Call, isa.IndirectCall:
		s.lastCall = addr
	}
	if !in.Flow.Direct() {
		return true
	}
	target := in.Target(addr)
	switch {
	case target >= s.end:
		return false
	case in.Flow == isa.Call && pt.contains(target) && target != pt.start:
		pt.skipFor(CallsItsInside)
	case in.Flow == isa.Call:
		s.called.add(target)
	case pt.contains(target):
		s.inner = append(s.inner, target)
		return true
	}
	s.targets.add(target)
	s.transfers = append(s.transfers, transfer{site: uint32(addr), target: uint32(target), len: in.Len, ref: in.Ref, flow: in.Flow})
	return true
}

// watchFlags notes the last call, unless an instruction soon after it replaces the flags, as nearly always.
func (s *scanner) watchFlags(pt *part, in *isa.Inst) {
	if in.Flow == isa.Return {
		s.lastCall = 0
		return
	}
	effects := in.FlagEffects()
	switch {
	case effects.Reads == 0 && effects.Writes == isa.AllFlags:
	case effects.Reads == 0 && in.Flow == isa.Next:
		return
	case pt.goFunc == nil || pt.goFunc.IsAssembly():
		pt.calls = append(pt.calls, uint32(s.lastCall))
	}
	s.lastCall = 0
}

// noteData records an operand that may be the address of a table.
func (s *scanner) noteData(in *isa.Inst, addr uint64) {
	if !s.Image.Movable() && in.Has(isa.FormsImmediate) && in.Imm >= lowestAddress && in.Imm < elfimage.AddressLimit {
		s.data = append(s.data, uint32(in.Imm))
	}
	switch {
	case in.PCRelative():
		if in.Has(isa.OnlyFormsAddress) {
			s.data = append(s.data, uint32(in.Target(addr)))
		}
	case s.Image.Movable(), in.HasRef():
	case in.Disp >= lowestAddress:
		s.data = append(s.data, uint32(in.Disp))
		if in.Has(isa.ScalesIndex) {
			s.indexed = append(s.indexed, uint32(in.Disp))
		}
	}
}

// scanOperands records the addresses that an instruction forms, and returns one that lies in code.
func (p *Program) scanOperands(in *isa.Inst, addr uint64) (ref reference, isCode bool) {
	if !p.Image.Movable() {
		if in.ImmLen >= p.Arch.Idioms.AddressLen && !p.isNoGoPointer(uint64(in.Imm)) {
			if p.targets.add(uint64(in.Imm)); in.Has(isa.FormsImmediate) && p.addPointer(uint64(in.Imm)) {
				ref, isCode = reference{target: uint32(in.Imm), guessed: true, isBound: p.usesAsBound(p.Image.From(addr))}, true
			} else if in.Has(isa.Calculates) && p.isEdge(uint64(in.Imm)) {
				ref, isCode = reference{target: uint32(in.Imm), guessed: true, isBound: true}, true
			}
		}
		if !in.HasRef() && in.Disp >= lowestAddress && !p.isNoGoPointer(uint64(in.Disp)) {
			p.addPointer(uint64(in.Disp))
		}
	}
	// The operand of ud1 is a signature, and that of a NOP means nothing.
	if in.PCRelative() && in.Flow != isa.Trap && !in.IsNop() {
		target := in.Target(addr)
		if p.addPointer(target) {
			touches := !in.Has(isa.OnlyFormsAddress)
			return reference{target: uint32(target), touches: touches, isBound: !touches && p.usesAsBound(p.Image.From(addr))}, true
		}
		if pointee := p.inSlot(target); in.Flow == isa.Next && p.touchesCode(pointee) && p.usesAsBound(p.Image.From(addr)) {
			return reference{target: uint32(pointee), isBound: true}, true
		}
	}
	return ref, isCode
}

// lowestAddress is below any address of a fixed-address program, and above nearly all offsets into structures.
const lowestAddress = 0x10000

// addPointer records that the program holds addr as a pointer, and reports whether it points at code or its end.
func (p *Program) addPointer(addr uint64) (isCode bool) {
	p.targets.add(addr)
	if !p.touchesCode(addr) {
		return false
	}
	p.pointers.add(addr)
	return true
}
