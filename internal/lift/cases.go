package lift

import "iter"

// entryAt returns where a table's entry leads. Entries are offsets from origin, or addresses if that is zero.
func (p *Program) entryAt(slot, origin uint64) (target uint64, ok bool) {
	if origin == 0 {
		return p.Image.ConstantPointer(slot)
	}
	offset, ok := p.Image.ConstantOffset(slot)
	return origin + uint64(offset), ok
}

// cases yields where the tables that a part refers to seem to lead. It needs no graph, and may yield too much.
func (p *Program) cases(pt *part) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for i, table := range pt.data {
			addr, end := uint64(table), ^uint64(0)
			if i+1 < len(pt.data) {
				end = uint64(pt.data[i+1])
			}
			origin, stride := addr, uint64(4)
			if target, ok := p.entryAt(addr, origin); !ok || p.codeSection(target) == nil {
				origin, stride = 0, 8
			}
			for slot := addr; slot < end; slot += stride {
				target, ok := p.entryAt(slot, origin)
				startsAnother := slot != addr && p.targets.has(slot) && !pt.contains(target)
				if !ok || !p.touchesCode(target) || startsAnother {
					break
				}
				if !yield(target) {
					return
				}
			}
		}
	}
}

// scanTables records where the tables of switches seem to lead, for a cold part may have no other way in.
func (p *Program) scanTables() {
	for i := range p.parts {
		pt := &p.parts[i]
		for target := range p.cases(pt) {
			p.targets.add(target)
			if pt.contains(target) || !p.starts.has(target) {
				continue
			}
			if j := p.findPart(target); j >= 0 && p.parts[j].midFrame {
				pt.transfers = append(pt.transfers, transfer{target: uint32(target)})
			}
		}
	}
}
