package lift

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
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
	pages     []uint64 // the instructions that form one
	pairer    *Pairer
	// lastCall is the address of the call whose flags are still unchanged, or zero.
	lastCall uint64
	goRows   gotables.Rows
}

// scanParts decodes every part.
func (p *Program) scanParts(ctx context.Context) error {
	return p.Workers.Each(ctx, len(p.parts), func() func(int) error {
		s := scanner{Program: p, pairer: p.NewPairer()}
		return func(i int) error {
			s.scan(&p.parts[i])
			return nil
		}
	})
}

func (s *scanner) reset() {
	s.transfers = s.transfers[:0]
	s.data = s.data[:0]
	s.indexed = s.indexed[:0]
	s.inner = s.inner[:0]
	s.pages = s.pages[:0]
	s.lastCall = 0
}

// scan fills in a part, and adds what it refers to to the program's sets.
func (s *scanner) scan(pt *part) {
	s.reset()
	section := s.codeSection(pt.start)
	if section == nil || !section.Contains(pt.end-1) || pt.skip != Eligible {
		pt.skip = UnknownFrames
		pt.mayReturn = true
		return // scanOtherCode sees to its bytes
	}
	if s.inLinkageTable(pt.start) {
		pt.skipFor(LinkageTable)
	}
	if len(s.Image.RelocationsIn(pt.start, pt.end)) > 0 {
		pt.skipFor(TextRelocations)
	}
	if pt.goFunc != nil {
		s.scanGo(pt)
	} else {
		s.scanFrames(pt, pt.fde)
	}
	code := s.Image.From(pt.start)
	if !s.scanInstructions(pt, code) {
		pt.skipFor(Undecodable)
		pt.mayReturn = true
		pt.calls = nil
		s.sweep(pt.start, pt.end)
		return
	}
	s.scanPages(pt)
	if s.Arch.HasPages && !s.Image.Movable() && pt.goFunc == nil {
		s.scanNumbers(pt)
	}
	for _, target := range s.inner {
		s.targets.add(target)
		if !s.starts.has(target) {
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

// scanFrames reads the unwind rows and the landing pads of a native part.
func (s *scanner) scanFrames(pt *part, fde *unwind.FDE) {
	if s.Frames.CIEs[fde.CIE].Signal {
		pt.skipFor(SignalFrame)
	}
	err := s.Frames.Walk(fde, func(row *unwind.Row) {
		if row.Addr == pt.start {
			pt.midFrame = !s.Frames.AtEntry(&row.State)
		}
	})
	switch {
	case errors.Is(err, unwind.ErrReadsPC):
		pt.skipFor(FramesReadPC)
	case errors.Is(err, unwind.ErrSignsWithPC):
		pt.skipFor(SignsWithPC)
	case err != nil:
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
	var in decode.Inst
	var word, bits uint64       // instruction starts, gathered to spare the shared set
	var secondLast, last []byte // the code from the two instructions before
	runsOn := true              // control may run off the end of what is read so far
	plain := s.Arch.Plain()
	// A plain instruction says nothing, unless it is long enough to hold an address, in code that has such constants.
	silentBelow := int(s.Arch.Idioms.MinLenWithAddress)
	if pt.goFunc != nil || s.Image.Movable() {
		silentBelow = math.MaxInt
	}
	addr := pt.start
	for addr < pt.end {
		at := code[addr-pt.start:]
		if addr/64 != word {
			s.starts.addWord(word, bits)
			word, bits = addr/64, 0
		}
		bits |= 1 << (addr % 64)
		length := 0
		if s.lastCall == 0 {
			length = plain.Of(at)
		}
		if length > 0 && length < silentBelow {
			runsOn = true
		} else {
			if !in.Decode(s.Arch, at) || !s.scanInstruction(pt, &in, addr) {
				return false
			}
			if in.Flow == isa.Return && pt.fde != nil && s.Arch.Idioms.CallsMoreStack(secondLast, last) {
				pt.skipFor(SplitStack)
			}
			if !in.IsPadding() {
				runsOn = in.Flow.Continues() && !in.Flow.IsCall()
			}
			length = int(in.Len)
		}
		secondLast, last = last, at
		addr += uint64(length)
	}
	s.starts.addWord(word, bits)
	if runsOn {
		pt.mayReturn = true
		s.targets.add(pt.end)
		s.pinned.add(pt.end)
	}
	return addr == pt.end
}

// scanInstruction records what an instruction refers to, and reports whether real code could do so.
func (s *scanner) scanInstruction(pt *part, in *decode.Inst, addr uint64) (plausible bool) {
	pcRelative := in.PCRelative()
	if pcRelative && s.isOutOfReach(in.Target(addr)) {
		return false
	}
	if s.lastCall != 0 {
		s.watchFlags(pt, in)
	}
	if in.Flow != isa.Next && !s.scanFlow(pt, in, addr) {
		return false
	}
	if in.Role == isa.SplitStackCheck {
		pt.skipFor(SplitStack)
	}
	if s.FormsPage(in, addr) {
		s.pages = append(s.pages, addr)
		return true
	}
	if hasShortReference(in) && in.Operation().Dst == isa.NoReg {
		pt.skipFor(NearLiteral)
	}
	if !pcRelative && s.Image.Movable() {
		return true // it can hold no address
	}
	if in.Ref.Kind == isa.Adr21 && s.formsGoFrameRecord(pt, in, addr) {
		return true
	}
	ref, isCode := s.scanOperands(in, addr)
	if isCode {
		pt.references = append(pt.references, ref)
	} else {
		s.noteTableAddresses(in, addr)
	}
	return true
}

// hasShortReference reports whether an instruction needs a register to name the same address from far away.
func hasShortReference(in *decode.Inst) bool {
	return in.Ref.Kind == isa.Literal19 || in.Ref.Kind == isa.Adr21
}

// isOutOfReach reports whether an address lies so far from the program that an operand in a copy might not reach it.
func (p *Program) isOutOfReach(addr uint64) bool {
	if p.Arch.HasPages {
		return addr >= elfimage.AddressLimit
	}
	return int64(addr) < elfimage.AddressLimit-p.Arch.Idioms.OperandReach
}

func (s *scanner) scanFlow(pt *part, in *decode.Inst, addr uint64) (plausible bool) {
	switch in.Flow {
	case isa.Return:
		pt.mayReturn = true
	case isa.IndirectJump:
		pt.mayReturn = true
		pt.jumpsIndirectly = pt.jumpsIndirectly || !in.PCRelative()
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
	t := transfer{site: uint32(addr), target: uint32(target), len: in.Len, ref: in.Ref, flow: in.Flow}
	s.transfers = append(s.transfers, t)
	return true
}

// watchFlags notes the last call, unless an instruction soon after it replaces the flags, as nearly always.
func (s *scanner) watchFlags(pt *part, in *decode.Inst) {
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
