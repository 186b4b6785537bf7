package lift

import "iter"

// The sizes of the two kinds of entry in a jump table.
const (
	pointerSize = 8
	offsetSize  = 4
)

// tableStart is a slot, and the origin that the entries from there on are read with.
type tableStart struct{ addr, origin uint64 }

func entrySize(origin uint64) uint64 {
	if origin == 0 {
		return pointerSize
	}
	return offsetSize
}

// entryAt returns where a table's entry leads. Entries are offsets from origin, or addresses if that is zero.
func (p *Program) entryAt(slot, origin uint64) (target uint64, ok bool) {
	if origin == 0 {
		return p.Image.ConstantPointer(slot)
	}
	offset, ok := p.Image.ConstantOffset(slot)
	return origin + uint64(offset), ok
}

// caseRun is a stretch of a table's slots, up to the next one that anything refers to.
// Many parts may read one table, so the work on a run is done once for them all.
type caseRun struct{ start, end, origin uint64 }

// runReader divides tables into runs.
type runReader struct {
	*Program
	ends map[tableStart]uint64 // of the long runs
}

func (p *Program) newRunReader() runReader { return runReader{p, map[tableStart]uint64{}} }

// runs yields the slots of the tables that a part refers to. It needs no graph, and may yield too much.
func (r runReader) runs(pt *part) iter.Seq[caseRun] {
	return func(yield func(caseRun) bool) {
		for i, table := range pt.data {
			addr, end := uint64(table), ^uint64(0)
			if i+1 < len(pt.data) {
				end = uint64(pt.data[i+1])
			}
			origin := r.likelyOrigin(pt, addr)
			for slot := addr; slot < end; {
				target, ok := r.entryAt(slot, origin)
				startsAnother := slot != addr && !pt.contains(target)
				if !ok || !r.inCodeOrAtEnd(target) || startsAnother {
					break
				}
				run := caseRun{slot, min(r.endOfRun(slot, origin), end), origin}
				if !yield(run) {
					return
				}
				slot = run.end
			}
		}
	}
}

// likelyOrigin takes a table for one of offsets from its own start if its first entry then leads to code. Where tables
// may be narrow, four of their entries often do that by chance, so the code must be the part's own.
func (p *Program) likelyOrigin(pt *part, table uint64) uint64 {
	target, ok := p.entryAt(table, table)
	if ok && p.codeSection(target) != nil && (!p.Arch.HasPages || pt.contains(target)) {
		return table
	}
	return 0
}

// endOfRun returns the first slot after start that is referred to, or does not lead to code.
func (r runReader) endOfRun(start, origin uint64) uint64 {
	const long = 256 // bytes
	if end, known := r.ends[tableStart{start, origin}]; known {
		return end
	}
	end := start + entrySize(origin)
	for ; !r.targets.has(end); end += entrySize(origin) {
		if target, ok := r.entryAt(end, origin); !ok || !r.inCodeOrAtEnd(target) {
			break
		}
	}
	if end-start >= long {
		r.ends[tableStart{start, origin}] = end
	}
	return end
}

// cases yields where the slots of a run lead.
func (p *Program) cases(run caseRun) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for slot := run.start; slot < run.end; slot += entrySize(run.origin) {
			target, _ := p.entryAt(slot, run.origin)
			if !yield(target) {
				return
			}
		}
	}
}

// isOverread reports whether a run is the next table of offsets, read with the origin of the one before. Its cases are
// then all shifted alike, and some fall inside instructions.
func (p *Program) isOverread(run caseRun) bool {
	if run.origin == 0 || run.origin == run.start {
		return false
	}
	for target := range p.cases(run) {
		if p.findPart(target) >= 0 && !p.starts.has(target) {
			return true
		}
	}
	return false
}

// scanTables records where the tables of switches seem to lead, for a cold part may have no other way in.
func (p *Program) scanTables() {
	reader := p.newRunReader()
	coldCases := map[caseRun][]uint64{}
	for i := range p.parts {
		pt := &p.parts[i]
		for run := range reader.runs(pt) {
			if _, scanned := coldCases[run]; !scanned {
				coldCases[run] = p.scanRun(run)
			}
			for _, target := range coldCases[run] {
				if !pt.contains(target) {
					pt.transfers = append(pt.transfers, transfer{target: uint32(target)})
				}
			}
		}
	}
}

// scanRun records the targets of a run, and returns those in parts that start in the middle of a frame.
func (p *Program) scanRun(run caseRun) (cold []uint64) {
	for target := range p.cases(run) {
		p.targets.add(target)
		if i := p.findPart(target); i >= 0 && p.parts[i].midFrame && p.starts.has(target) {
			cold = append(cold, target)
		}
	}
	return cold
}
