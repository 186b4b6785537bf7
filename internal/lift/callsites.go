package lift

import "github.com/temper-opt/temper/internal/isa/decode"

// ReturnAddress returns the end of the instruction at addr, if that is a call.
func (p *Program) ReturnAddress(addr uint64) (end uint64, isCall bool) {
	var in decode.Inst
	if !in.Decode(p.Arch, p.Image.From(addr)) {
		return 0, false
	}
	return addr + uint64(in.Len), in.Flow.IsCall()
}

// Callee returns where the call or jump at addr goes, unless another module takes the place of an exported function.
func (p *Program) Callee(addr uint64) (callee uint64, isKnown bool) {
	var in decode.Inst
	if !p.IsInstruction(addr) || !in.Decode(p.Arch, p.Image.From(addr)) {
		return 0, false
	}
	callee, isKnown = p.destination(&in, addr)
	if entry, isLinkage := p.linkageEntryAt(callee); isKnown && isLinkage {
		return p.ownExportIn(entry.Slot)
	}
	if !isKnown {
		return p.OwnExportCalledAt(addr)
	}
	return callee, true
}

// Parts returns the starts and ends of the function that holds addr, the entry's first.
func (p *Program) Parts(addr uint64) (parts [][2]uint64) {
	if f := p.FunctionAt(addr); f != nil {
		for _, index := range f.parts {
			parts = append(parts, [2]uint64{p.parts[index].start, p.parts[index].end})
		}
	}
	return parts
}
