package lift

import (
	"debug/elf"
	"errors"
	"math/bits"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
)

// A program may ask whether a pc lies in a range of its code. gperftools does so with the bounds of a section, to find
// the caller of malloc, and gprof's mcount and profil with those of all the text. No copy lies in any such range.

// skipBounded skips the functions in the ranges whose bounds the program holds.
// It refuses the file if one range has them all.
func (p *Program) skipBounded() error {
	heldEnds := map[uint64]bool{} // true where it cannot be a mere pointer to what starts there
	for ref := range p.allReferences {
		addr := uint64(ref.target)
		if p.endsSection(addr) && !ref.accesses && p.isCredibleEnd(ref) {
			heldEnds[addr] = heldEnds[addr] || ref.isBound || p.Image.SectionAt(addr) == nil
		}
	}
	isBounded := func(s *elfimage.Section) bool {
		_, held := heldEnds[s.Addr+s.Size]
		return hasBoundSymbols(s) && (held || p.exportsEnd(s))
	}
	for _, s := range p.code {
		end := s.Addr + s.Size
		certain, next := heldEnds[end], p.codeSection(end)
		switch {
		case isBounded(s):
			p.skipRange(s.Addr, end)
		case next != nil && isBounded(next): // the program holds that one's start
		case certain && (s.Name == ".text" || !p.hasCodeAfter(end)):
			return errors.New("knows where its code ends, by a symbol such as etext, " +
				"and would not take the copies for its own; " +
				"build it without -pg or whatever else tests pcs against that symbol")
		case certain:
			p.skipRange(s.Addr, end)
		}
	}
	for i := range p.parts {
		p.skipOrdered(&p.parts[i])
	}
	return nil
}

// allReferences yields those of data, of gaps and of parts.
func (p *Program) allReferences(yield func(reference) bool) {
	lists := [][]reference{p.dataReferences, p.gapReferences}
	for i := range p.parts {
		if pt := &p.parts[i]; len(pt.references) > 0 {
			lists = append(lists, pt.references)
		}
	}
	for _, list := range lists {
		for _, ref := range list {
			if !yield(ref) {
				return
			}
		}
	}
}

// isCredibleEnd rules out Go's own end, which is moved, and a lone number in data:
// a range would have its start in the word before.
func (p *Program) isCredibleEnd(ref reference) bool {
	end := uint64(ref.target)
	if p.Go != nil && end == p.Go.Pointer(gotables.EndText) {
		return false
	}
	if ref.slot == 0 || !ref.mayBeNumber {
		return true
	}
	start, _ := p.Image.Pointer(uint64(ref.slot) - pointerSize)
	return p.startsSection(start) || start == p.Image.Segment(elf.PT_LOAD).Vaddr || start == p.Image.Header.Entry
}

// hasBoundSymbols reports whether linkers offer __start_NAME and __stop_NAME for a section.
func hasBoundSymbols(s *elfimage.Section) bool { return !strings.Contains(s.Name, ".") }

// exportsEnd reports whether other modules can find the end of a section.
func (p *Program) exportsEnd(s *elfimage.Section) bool {
	return slices.ContainsFunc(p.Image.DynSymbols, func(d elfimage.Symbol) bool { return d.Name == "__stop_"+s.Name })
}

func (p *Program) skipRange(start, end uint64) {
	p.skipAt(start, BetweenBounds)
	for i := p.partsBefore(start); i < p.partsBefore(end); i++ {
		p.parts[i].skipFor(BetweenBounds)
	}
}

// skipOrdered skips the functions between the addresses that a part treats as bounds. A pointer to a function is only
// called, kept or tested for equality, so anything more is a question about the function's bytes.
func (p *Program) skipOrdered(pt *part) {
	var bounds []uint64
	for _, ref := range pt.references {
		addr := uint64(ref.target)
		isOwnBase := pt.jumpsIndirectly && pt.contains(addr)
		isNumber := ref.mayBeNumber && isRound(addr)
		if ref.isBound && !isOwnBase && !isNumber && p.isPartBoundary(addr) {
			bounds = append(bounds, addr)
		}
	}
	if len(bounds) > 0 {
		p.skipRange(slices.Min(bounds), slices.Max(bounds))
	}
}

// isRound reports whether a number is likelier to be a size or a mask than an address.
func isRound(n uint64) bool {
	const zeros = 12
	return max(bits.TrailingZeros64(n), bits.TrailingZeros64(n+1)) >= zeros
}

// usesAsBound reports whether the address that the first instruction of code has as an operand is then ordered against
// another or calculated with, on the straight way from there.
func (p *Program) usesAsBound(code []byte) bool {
	const reach = 16 // instructions
	var in decode.Inst
	in.Decode(p.Arch, code)
	if in.Has(isa.Calculates) && !in.Has(isa.OnlyFormsAddress) {
		return true
	}
	holders := in.Effects().Replaces // the registers that have the address
	compared := in.Has(isa.Compares) // the flags come from a comparison with it
	if p.Arch.HasPages {
		holders = in.Operation().Dst.Set() // which may have held the page
	}
	for range reach {
		code = code[in.Len:]
		if holders == 0 && !compared {
			break
		}
		if !in.Decode(p.Arch, code) || in.Flow != isa.Next && in.Flow != isa.Branch {
			break
		}
		effects := in.Effects()
		reads := effects.Reads&holders != 0
		if compared && in.Has(isa.TestsOrder) || reads && in.Has(isa.Calculates) {
			return true
		}
		if (compared || reads) && in.FlagEffects().Writes != 0 {
			compared = reads && in.Has(isa.Compares)
		}
		holders &^= effects.Writes
		if !reads {
			continue
		}
		if op := in.Operation(); op.Op == isa.Move {
			holders |= op.Dst.Set()
		}
	}
	return false
}
