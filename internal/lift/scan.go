package lift

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/gotables"
	"github.com/temper-opt/temper/internal/parallel"
	"github.com/temper-opt/temper/internal/unwind"
	"github.com/temper-opt/temper/internal/x86"
)

// scanner reads one part after another, and reuses its slices.
type scanner struct {
	*Program
	transfers []transfer
	data      []uint64 // addresses that may be those of tables
	inner     []uint64 // targets within the part
	// flagsFrom is Call or IndirectCall while the flags are still those that the last call left,
	// Jump while they are the caller's, and else Next.
	flagsFrom          x86.Flow
	indirectGivesFlags bool
	goRows             gotables.Rows
}

// scanParts decodes every part.
func (p *Program) scanParts(ctx context.Context) error {
	givesFlags := make([]bool, len(p.parts))
	err := parallel.Each(ctx, len(p.parts), func() func(int) error {
		s := scanner{Program: p}
		return func(i int) error {
			s.scan(&p.parts[i])
			givesFlags[i] = s.indirectGivesFlags
			return nil
		}
	})
	p.flagsEverywhere = slices.Contains(givesFlags, true)
	return err
}

func (s *scanner) scan(pt *part) {
	s.transfers, s.data, s.inner, s.indirectGivesFlags = s.transfers[:0], s.data[:0], s.inner[:0], false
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
		pt.leaves, s.indirectGivesFlags = true, false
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
	for _, addr := range s.data {
		if pt.jumpsIndirectly && !slices.Contains(pt.tables, uint32(addr)) && s.tableStride(addr) != 0 {
			pt.tables = append(pt.tables, uint32(addr))
		}
	}
	pt.startsPatchable = pt.fde != nil && startsPatchable(code)
	pt.transfers = slices.Clone(s.transfers)
}

func (p *Program) inLinkageTable(addr uint64) bool {
	s := p.codeSection(addr)
	return s != nil && (s.Name == ".plt" || s.Name == ".iplt" || strings.HasPrefix(s.Name, ".plt."))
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
	var in x86.Inst
	var word, bits uint64 // instruction starts, gathered to spare the shared set
	var history [2][]byte // the last two instructions
	runsOn := true
	s.flagsFrom = x86.Jump
	addr := pt.start
	// A plain instruction says nothing, unless it is long enough to hold an address, in code that has such constants.
	const opcodeAndAddress = 5
	plain, noConstants := x86.Plain(), pt.goFunc != nil || s.Image.Movable()
	for ; addr < pt.end; addr += uint64(in.Len) {
		at := code[addr-pt.start:]
		if addr/64 != word {
			s.starts.addWord(word, bits)
			word, bits = addr/64, 0
		}
		bits |= 1 << (addr % 64)
		if s.flagsFrom == x86.Next {
			if in.Len = uint8(plain.Of(at)); in.Len > 0 && (noConstants || in.Len < opcodeAndAddress) {
				runsOn, history[0], history[1] = true, history[1], at
				continue
			}
		}
		if !in.Decode(at) {
			return false
		}
		if s.flagsFrom != x86.Next {
			s.watchFlags(pt, &in)
		}
		if in.Flow != x86.Next {
			if !s.scanFlow(pt, &in, addr) {
				return false
			}
			if in.Flow == x86.Return && pt.fde != nil && callsMoreStack(history) {
				pt.skipFor(SplitStack)
			}
		}
		if in.ChecksSplitStack() {
			pt.skipFor(SplitStack)
		}
		if ref, ok := s.scanOperands(&in, addr); ok {
			pt.references = append(pt.references, ref)
		} else if in.RIPRelative() && in.OnlyFormsAddress() {
			s.data = append(s.data, in.Target(addr))
		} else if in.RelAt == 0 && in.Disp >= lowestAddress && !s.Image.Movable() {
			s.data = append(s.data, uint64(in.Disp))
		}
		if !in.IsPadding() {
			runsOn = in.Flow.Continues() && in.Flow != x86.Call && in.Flow != x86.IndirectCall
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

func (s *scanner) scanFlow(pt *part, in *x86.Inst, addr uint64) (plausible bool) {
	switch in.Flow {
	case x86.Return:
		pt.leaves = true
	case x86.IndirectJump:
		pt.leaves, pt.jumpsIndirectly = true, pt.jumpsIndirectly || !in.RIPRelative()
	case x86.Call, x86.IndirectCall:
		s.flagsFrom = in.Flow
	}
	if !in.Flow.Direct() {
		return true
	}
	target := in.Target(addr)
	switch {
	case target > elfimage.AddressLimit:
		return false
	case in.Flow == x86.Call && pt.contains(target) && target != pt.start:
		pt.skipFor(CallsItsInside)
	case in.Flow == x86.Call:
		s.called.add(target)
	case pt.contains(target):
		s.inner = append(s.inner, target)
		return true
	}
	s.targets.add(target)
	s.transfers = append(s.transfers, transfer{site: uint32(addr), target: uint32(target), len: in.Len, relLen: in.RelLen, flow: in.Flow})
	return true
}

// watchFlags notes an instruction that reads flags which another function set.
func (s *scanner) watchFlags(pt *part, in *x86.Inst) {
	switch {
	case in.ReadsFlags():
		switch s.flagsFrom {
		case x86.Call:
			s.transfers[len(s.transfers)-1].readsFlags = true
		case x86.IndirectCall:
			s.indirectGivesFlags = true
		default:
			pt.takesFlags = true
		}
	case in.Flow == x86.Next && !in.WritesFlags():
		return
	}
	s.flagsFrom = x86.Next
}

// scanOperands records the addresses that an instruction forms, and returns one that lies in code.
func (p *Program) scanOperands(in *x86.Inst, addr uint64) (ref reference, isCode bool) {
	if !p.Image.Movable() {
		if in.ImmLen >= 4 && !p.isNoGoPointer(uint64(in.Imm)) {
			if p.targets.add(uint64(in.Imm)); in.FormsImmediate() && p.addPointer(uint64(in.Imm)) {
				ref, isCode = reference{target: uint32(in.Imm), guessed: true}, true
			}
		}
		if in.RelAt == 0 && in.Disp >= lowestAddress && !p.isNoGoPointer(uint64(in.Disp)) {
			p.addPointer(uint64(in.Disp))
		}
	}
	// The operand of ud1 is a signature, and that of a NOP means nothing.
	if in.RIPRelative() && in.Flow != x86.Trap && !in.IsNop() {
		if target := in.Target(addr); p.addPointer(target) {
			return reference{target: uint32(target), touches: !in.OnlyFormsAddress()}, true
		}
	}
	return ref, isCode
}

// lowestAddress is below any address of a fixed-address program, and above nearly all offsets into structures.
const lowestAddress = 0x10000

// addPointer records that the program holds addr as a pointer, and reports whether it points at code.
func (p *Program) addPointer(addr uint64) (isCode bool) {
	p.targets.add(addr)
	if p.codeSection(addr) == nil {
		return false
	}
	p.pointers.add(addr)
	return true
}

// callsMoreStack recognises the two instructions before a split-stack prologue's ret, which __morestack
// steps over to run the body. It finds the prologues from which gold has removed the check of the limit.
func callsMoreStack(last [2][]byte) bool {
	var set, call x86.Inst
	if !call.Decode(last[1]) || call.Flow != x86.Call || !set.Decode(last[0]) {
		return false
	}
	return set.Effects().Replaces == x86.R11.Set()
}

// startsPatchable reports whether code starts with room that a tracer may overwrite: NOPs, or XRay's jump over some.
func startsPatchable(code []byte) bool {
	const xraySled = 9
	var in x86.Inst
	if in.Decode(code) && in.IsBranchMarker() {
		code = code[in.Len:]
	}
	if in.Decode(code) && in.Flow == x86.Jump && in.Imm == xraySled {
		code = code[in.Len:]
	}
	size := 0
	for in.Decode(code[size:]) && in.IsNop() && size < x86.LongJumpLen {
		size += int(in.Len)
	}
	return size >= x86.ShortLen
}
