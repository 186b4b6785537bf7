package verify

import (
	"bytes"

	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// padRange is new code whose exceptions enter pad.
type padRange struct{ start, end, pad uint64 }

// frameCursor reads one file's tables for a function.
type frameCursor struct {
	fde  *unwind.FDE
	rows unwind.Rows
	row  int
	lsda *unwind.LSDA
}

func (s *frameCursor) load(frames *unwind.Frames, fde *unwind.FDE) (err error) {
	*s = frameCursor{fde: fde, rows: s.rows}
	if s.rows, err = frames.Rows(fde, s.rows); err != nil {
		return violation(BadUnwind, fde.Start, err.Error())
	}
	if fde.LSDA != 0 {
		if s.lsda, err = frames.LSDA(fde); err != nil {
			return violation(BadException, fde.Start, err.Error())
		}
	}
	return nil
}

// seek moves to the row of addr, and reports whether that is another.
func (s *frameCursor) seek(addr uint64) (moved bool) {
	if s.rows[s.row].Addr <= addr && (s.row+1 == len(s.rows) || addr < s.rows[s.row+1].Addr) {
		return false
	}
	s.row = s.rows.Index(addr)
	return true
}

// unchangedAfter returns how many bytes after addr, which is in the present row, have its row and its call site.
func (s *frameCursor) unchangedAfter(addr uint64) uint64 {
	end := s.fde.End
	if s.row+1 < len(s.rows) {
		end = min(end, s.rows[s.row+1].Addr)
	}
	if s.lsda != nil {
		switch sites := s.lsda.From(addr); {
		case len(sites) == 0:
		case sites[0].Start <= addr:
			end = min(end, sites[0].End)
		default:
			end = min(end, sites[0].Start)
		}
	}
	return end - addr - 1
}

func siteAt(table *unwind.LSDA, addr uint64) (site unwind.CallSite, ok bool) {
	if sites := table.From(addr); len(sites) > 0 && sites[0].Start <= addr {
		return sites[0], true
	}
	return site, false
}

// frameChecker compares the tables of one new FDE with those of its instructions' origins.
type frameChecker struct {
	*checker
	now frameCursor
	old *frameCursor
	// olds holds the tables of all the origins so far, since a copy may go to and fro between a function and its
	// cold parts. loaded gives their indexes.
	olds     []*frameCursor
	loaded   map[*unwind.FDE]int
	compared bool // the present rows, at this depth
	depth    uint8
	followed map[[2]uint64]bool // pairs of landing pads
	found    *controlFlow       // takes the ranges that have landing pads
}

func (f *frameChecker) start(now *function) error {
	for _, s := range f.olds[:len(f.loaded)] {
		delete(f.loaded, s.fde)
	}
	f.old = nil
	if err := f.now.load(f.newFrames, now.fde); err != nil || f.now.lsda == nil {
		return err
	}
	f.followed = map[[2]uint64]bool{}
	excused := f.readsPadBase[f.newFrames.CIEs[now.fde.CIE].Personality]
	if f.now.lsda.NamesPadBase && !excused {
		return violation(BadException, now.start, "its table has an LPStart, which not every runtime reads")
	}
	for _, site := range f.now.lsda.Sites {
		if site.Pad == 0 {
			continue
		}
		if !now.contains(site.Pad) && !excused {
			return violation(BadException, site.Start, "its landing pad lies outside its own piece of code")
		}
		f.found.pads = append(f.found.pads, padRange{site.Start, site.End, site.Pad})
	}
	return nil
}

// check compares an instruction's entries at its first byte, which a signal sees, and at its last, which a callee's
// unwinding sees.
func (f *frameChecker) check(in *newInstruction) error {
	span := f.origins.Spans[in.span]
	first, last := span.Described(), span.Described()
	if in.kind == origin.Copied {
		first, last = in.old, in.old+uint64(in.Len)-1
	}
	if f.old == nil || first < f.old.fde.Start || last >= f.old.fde.End {
		if err := f.loadOrigin(in.addr, first, last); err != nil {
			return err
		}
	}
	for _, pair := range [2][2]uint64{{in.addr, first}, {in.end() - 1, last}} {
		nowMoved, oldMoved := f.now.seek(pair[0]), f.old.seek(pair[1])
		if nowMoved || oldMoved || !f.compared || f.depth != span.Depth {
			f.compared, f.depth = true, span.Depth
			if !f.sameState() {
				return violation(BadUnwind, in.addr, "its row differs from its origin's")
			}
		}
		if f.old.lsda != nil {
			if err := f.checkCallSite(pair[0], pair[1]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *frameChecker) matchingAfter(in *newInstruction) uint64 {
	return min(f.now.unchangedAfter(in.end()-1), f.old.unchangedAfter(in.old+uint64(in.Len)-1))
}

func (f *frameChecker) loadOrigin(addr, first, last uint64) error {
	i := f.oldFrames.Find(first)
	if i < 0 || last >= f.oldFrames.FDEs[i].End {
		return violation(BadUnwind, addr, "its origin has no FDE")
	}
	f.compared = false
	fde := &f.oldFrames.FDEs[i]
	if index, ok := f.loaded[fde]; ok {
		f.old = f.olds[index]
		return nil
	}
	if len(f.loaded) == len(f.olds) {
		f.olds = append(f.olds, new(frameCursor))
	}
	index := len(f.loaded)
	f.old, f.loaded[fde] = f.olds[index], index
	if err := f.old.load(f.oldFrames, fde); err != nil {
		return err
	}
	if !f.oldFrames.CIEs[f.old.fde.CIE].SameRules(&f.newFrames.CIEs[f.now.fde.CIE]) {
		return violation(BadUnwind, addr, "its CIE differs from its origin's")
	}
	old, now := f.old.lsda, f.now.lsda
	if (old == nil) != (now == nil) {
		return violation(BadException, addr, "only one of it and its origin has an exception table")
	}
	// Each table is read as far as its call sites reach, so an action that both use lies in what they share.
	if old != nil && !old.Agrees(&now.Handlers) {
		return violation(BadException, addr, "its actions or types differ from its origin's")
	}
	return nil
}

func (f *frameChecker) sameState() bool {
	old, now := f.old.rows[f.old.row].State, &f.now.rows[f.now.row].State
	if f.depth != 0 && old.HasExpression() {
		return now.Rules[f.arch.CFI.ReturnAddress].Kind == unwind.Undefined
	}
	if old.CFA.Register == f.arch.CFI.StackPointer {
		old.CFA.Offset += int32(f.depth)
	}
	same := func(oldHandle, newHandle int32) bool {
		return bytes.Equal(f.oldFrames.Expression(oldHandle), f.newFrames.Expression(newHandle))
	}
	if old.CFA.Expression != 0 && now.CFA.Expression != 0 && same(old.CFA.Expression, now.CFA.Expression) {
		old.CFA = now.CFA
	}
	for column := range old.Rules {
		rule, other := &old.Rules[column], now.Rules[column]
		if rule.Kind >= unwind.Expression && rule.Kind == other.Kind && same(rule.Value, other.Value) {
			*rule = other
		}
	}
	return old == *now
}

func (f *frameChecker) checkCallSite(addr, oldAddr uint64) error {
	now, listed := siteAt(f.now.lsda, addr)
	old, wasListed := siteAt(f.old.lsda, oldAddr)
	if listed != wasListed || now.Action != old.Action || (now.Pad == 0) != (old.Pad == 0) {
		return violation(BadException, addr, "its call site differs from its origin's")
	}
	if pads := [2]uint64{now.Pad, old.Pad}; now.Pad != 0 && !f.followed[pads] {
		f.followed[pads] = true
		_, err := f.follow(transfer{kind: BadException, from: addr, to: now.Pad, old: old.Pad})
		return err
	}
	return nil
}
