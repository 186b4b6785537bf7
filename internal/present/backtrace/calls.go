package backtrace

import (
	"iter"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// longestCall is how many bytes a call can take. One with prefixes is also a call without them.
const longestCall = 7

// isCode reports whether an address as linked is in an executable section.
func (p *Program) isCode(addr uint64) bool {
	return slices.ContainsFunc(p.code, func(s *elfimage.Section) bool { return s.Contains(addr) })
}

// followsCall reports whether an address as linked can be a return address. Code is read backwards for that, so a few
// addresses in a thousand pass by chance.
func (p *Program) followsCall(addr uint64) bool {
	if span, ok := p.origins.Lookup(addr - 1); ok && span.Kind.EndsAtReturnAddress() {
		return uint64(span.End) == addr
	}
	if !p.isCode(addr-1) || addr%p.img.Arch.PCQuantum != 0 {
		return false
	}
	var inst decode.Inst
	for size := uint64(1); size <= longestCall; size++ {
		code := p.img.From(addr - size)
		if !inst.Decode(p.img.Arch, code) || uint64(inst.Len) != size || !inst.Flow.IsCall() {
			continue
		}
		if !inst.Flow.Direct() || p.isCode(inst.Target(addr-size)) {
			return true
		}
	}
	return false
}

// nextBoundary returns the first address after addr at which an instruction may start. To show a caller, some tools
// step back from its return address by a byte, and others by the least length of an instruction.
func (p *Program) nextBoundary(addr uint64) uint64 {
	return elfimage.AlignUp(addr+1, p.img.Arch.PCQuantum)
}

// isInJumpToCopy reports whether an address as linked lies in a jump such as Temper writes over an old entry.
func (p *Program) isInJumpToCopy(addr uint64) bool {
	var inst decode.Inst
	quantum := p.img.Arch.PCQuantum
	for start := addr - addr%quantum; addr-start < p.img.Arch.PatchLen; start -= quantum {
		if inst.Decode(p.img.Arch, p.img.From(start)) && inst.Flow == isa.Jump && !p.isOld(inst.Target(start)) {
			return true
		}
	}
	return false
}

// codeAt yields the addresses as linked of the code that lies at one offset in its pages.
func (p *Program) codeAt(inPage uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, s := range p.code {
			for addr := s.Addr&^(pageSize-1) + inPage; addr < s.Addr+s.Size; addr += pageSize {
				if addr >= s.Addr && !yield(addr) {
					return
				}
			}
		}
	}
}

// isTrampoline reports whether an address as linked is where signal handlers return to, as in a static program.
func (p *Program) isTrampoline(addr uint64) bool {
	frames, err := p.frames()
	if err != nil || frames == nil {
		return false
	}
	i := frames.Find(addr)
	return i >= 0 && frames.CIEs[frames.FDEs[i].CIE].Signal
}
