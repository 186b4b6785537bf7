package lift

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// scanOtherCode gathers the targets of the code that no usable part covers.
func (p *Program) scanOtherCode() {
	pairer := p.NewPairer()
	for _, section := range p.code {
		at, end := section.Addr, section.Addr+section.Size
		for i := range p.parts {
			if pt := &p.parts[i]; section.Contains(pt.start) && p.starts.has(pt.start) && pt.start >= at {
				p.scanGap(pairer, at, pt.start)
				at = pt.end
			}
		}
		p.scanGap(pairer, at, end)
	}
}

// scanGap reads bytes between parts as instructions, and sweeps them if they are none.
func (p *Program) scanGap(pairer *Pairer, start, end uint64) {
	var in decode.Inst
	code, known := p.Image.From(start), len(p.gapReferences)
	for addr := start; addr < end; addr += uint64(in.Len) {
		if p.startsWithFill(code[addr-start : end-start]) {
			in.Len = uint8(p.Arch.PCQuantum)
			continue
		}
		if !in.Decode(p.Arch, code[addr-start:end-start]) {
			p.gapReferences = p.gapReferences[:known] // it is data
			p.sweep(start, end)
			return
		}
		p.noteUnknownCode(pairer, &in, addr, func(ref reference) {
			if !ref.accesses {
				p.gapReferences = append(p.gapReferences, ref)
			}
		})
	}
}

// startsWithFill reports whether code starts with a whole unit of what linkers put between functions: traps or zeros.
func (p *Program) startsWithFill(code []byte) bool {
	for _, b := range code[:min(uint64(len(code)), p.Arch.PCQuantum)] {
		if b != p.Arch.Filler && b != 0 {
			return false
		}
	}
	return true
}

// sweep gathers the targets of bytes whose instruction boundaries are not known, by decoding at every one.
func (p *Program) sweep(start, end uint64) {
	var in decode.Inst
	code := p.Image.From(start)
	pairer := p.NewPairer()
	for addr := elfimage.AlignUp(start, p.Arch.PCQuantum); addr < end; addr += p.Arch.PCQuantum {
		if in.Decode(p.Arch, code[addr-start:]) {
			p.noteUnknownCode(pairer, &in, addr, func(reference) {})
		}
	}
}

// noteUnknownCode records an instruction's targets, and passes on the operands that lie in code.
func (p *Program) noteUnknownCode(pairer *Pairer, in *decode.Inst, addr uint64, inCode func(reference)) {
	switch {
	case p.FormsPage(in, addr):
		p.notePage(pairer, addr, func(_ *decode.Inst, _ uint64, ref reference) {
			if ref.target != 0 {
				inCode(ref)
			}
		})
	case in.Flow.Direct():
		target := in.Target(addr)
		p.targets.add(target)
		p.pinned.add(target)
		if in.Flow == isa.Call {
			p.called.add(target)
		}
	default:
		if ref, isCode := p.scanOperands(in, addr); isCode {
			inCode(ref)
		}
	}
}
