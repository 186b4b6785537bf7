package verify

import "github.com/temper-opt/temper/internal/isa"

// isDead reports whether the original replaces a register on every path before anything may read it.
// A call, a return and an indirect jump may read any register, since hand-written code follows no ABI.
func (p *paths) isDead(start registerAt) bool {
	seen := map[uint64]bool{}
	for work := []uint64{start.addr}; len(work) > 0; work = work[1:] {
		addr := work[0]
		if seen[addr] || p.dead[registerAt{addr, start.reg}] {
			continue
		}
		seen[addr] = true
		in, ok := p.oldAt(addr)
		if !ok {
			return false
		}
		effects := in.Effects()
		target, known := p.destination(&in)
		if effects.Reads.Has(start.reg) || in.Flow == isa.IndirectJump && !known {
			return false
		}
		if pad := p.oldPad(addr); pad != 0 && !p.arch.CallerSaved.Has(start.reg) {
			work = append(work, pad) // a fault may throw
		}
		if effects.Replaces.Has(start.reg) {
			continue
		}
		if known {
			work = append(work, target)
		}
		if in.Flow.Continues() {
			work = append(work, in.end())
		}
	}
	for addr := range seen {
		p.dead[registerAt{addr, start.reg}] = true
	}
	return true
}

// oldPad returns the landing pad of an address of the original, or zero.
func (p *paths) oldPad(addr uint64) uint64 {
	f := p.oldFunctionAt(addr)
	if f == nil || f.fde == nil || f.fde.LSDA == 0 {
		return 0
	}
	table, read := p.oldTables[f]
	if !read {
		table, _ = p.oldFrames.LSDA(f.fde) // a function whose table cannot be read has no copy
		p.oldTables[f] = table
	}
	if table == nil {
		return 0
	}
	site, _ := siteAt(table, addr)
	return site.Pad
}
