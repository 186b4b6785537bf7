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
	// For an old FDE, these say that the new one can describe its code: as its own, and as an inlined callee's.
	fits, fitsInlined bool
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

// describedByte is a byte of new code, and the state of the original whose table entries it must have.
type describedByte struct {
	addr, old uint64
	depth     uint8
	inlined   bool
}

// check compares an instruction's entries at its first byte, which a signal sees, and at its last, which a callee's
// unwinding sees.
func (f *frameChecker) check(in *newInstruction) error {
	first := describedByte{in.addr, f.origins.Spans[in.span].Described(), in.depth, in.context != origin.NoContext}
	last := first
	last.addr = in.end() - 1
	switch in.kind {
	case origin.Copied:
		first.old, last.old = in.old, in.old+uint64(in.Len)-1
	case origin.ClosesFrame:
		last.depth = 0
	case origin.CallsThunk:
		first.old, first.inlined = uint64(origin.ThunkOf(f.origins.Spans, int(in.span)).Old), true
	}
	if err := f.checkByte(in, first); err != nil {
		return err
	}
	if in.kind == origin.Copied && last.old >= f.old.fde.End {
		return violation(BadUnwind, in.addr, "its origin has no FDE")
	}
	return f.checkByte(in, last)
}

func (f *frameChecker) checkByte(in *newInstruction, b describedByte) error {
	if f.old == nil || b.old < f.old.fde.Start || b.old >= f.old.fde.End {
		if err := f.loadOrigin(in.addr, b.old); err != nil {
			return err
		}
	}
	if b.inlined && !f.old.fitsInlined || !b.inlined && !f.old.fits {
		if err := f.checkFit(in.addr, b.inlined); err != nil {
			return err
		}
	}
	nowMoved, oldMoved := f.now.seek(b.addr), f.old.seek(b.old)
	if nowMoved || oldMoved || !f.compared || f.depth != b.depth {
		f.compared, f.depth = true, b.depth
		if !f.sameState() {
			return violation(BadUnwind, in.addr, "its row differs from its origin's")
		}
	}
	switch {
	case b.depth != 0 && (b.inlined || in.kind == origin.ClosesFrame) && f.old.rows[f.old.row].HasExpression():
		return violation(BadUnwind, in.addr, "its origin's row has an expression, which holds for another stack")
	case b.inlined:
		return f.checkInlinedSite(in, b)
	case f.old.lsda != nil:
		return f.checkCallSite(b.addr, b.old)
	}
	return nil
}

func (f *frameChecker) matchingAfter(in *newInstruction) uint64 {
	return min(f.now.unchangedAfter(in.end()-1), f.old.unchangedAfter(in.old+uint64(in.Len)-1))
}

func (f *frameChecker) loadOrigin(addr, old uint64) error {
	i := f.oldFrames.Find(old)
	if i < 0 {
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
	return f.old.load(f.oldFrames, fde)
}

// checkFit compares what holds for a whole FDE.
func (f *frameChecker) checkFit(addr uint64, inlined bool) error {
	if inlined {
		f.old.fitsInlined = true
		return f.checkInlinedFit(addr)
	}
	f.old.fits = true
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

// checkInlinedFit shows that the caller's personality routine may stand in for the callee's: in a call site with no
// landing pad, all ordinary routines do the same. The rows include those of the CIE, so they are compared elsewhere.
func (f *frameChecker) checkInlinedFit(addr uint64) error {
	callee, caller := &f.oldFrames.CIEs[f.old.fde.CIE], &f.newFrames.CIEs[f.now.fde.CIE]
	if callee.Signal || caller.Signal {
		return violation(BadUnwind, addr, "it is inlined, and it or its caller has a signal frame")
	}
	if callee.Protection != caller.Protection {
		return violation(BadUnwind, addr, "it is inlined, and its caller's frames have another key or other tags")
	}
	if !f.isOrdinary(callee.Personality) || !f.isOrdinary(caller.Personality) {
		return violation(BadException, addr, "it is inlined, and a personality routine is not known")
	}
	return nil
}

// checkInlinedSite shows that an exception passes an inlined frame in both files, and nothing runs on the way.
func (f *frameChecker) checkInlinedSite(in *newInstruction, b describedByte) error {
	if f.now.lsda != nil {
		if site, listed := siteAt(f.now.lsda, b.addr); !listed || site.Pad != 0 || site.Action != 0 {
			return violation(BadException, b.addr, "it is inlined, and its call site does not let exceptions pass")
		}
	}
	leadsToOrigin := in.inserted() || in.kind == origin.CallsThunk && b.addr == in.addr // and cannot throw
	if f.old.lsda == nil || leadsToOrigin {
		return nil
	}
	site, listed := siteAt(f.old.lsda, b.old)
	if site.Pad != 0 || !listed && (in.Flow.IsCall() || in.kind == origin.ClosesFrame) {
		return violation(BadException, b.addr, "it is inlined, and exceptions do not pass its origin")
	}
	return nil
}

func (f *frameChecker) sameState() bool {
	old, now := f.old.rows[f.old.row].State, &f.now.rows[f.now.row].State
	if f.depth != 0 && old.HasExpression() {
		return now.Rule(f.arch.CFI.ReturnAddress).Kind == unwind.Undefined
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
	for _, rule := range old.Rules() {
		other := now.Rule(uint8(rule.Column))
		if rule.Kind >= unwind.Expression && rule.Kind == other.Kind && same(rule.Value, other.Value) {
			old.Set(other)
		}
	}
	// A preserved register that has no rule keeps its value.
	fp := f.arch.CFI.FramePointer
	if old.Rule(fp).Kind == unwind.Unspecified && now.Rule(fp).Kind == unwind.SameValue {
		old.Set(now.Rule(fp))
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
		_, err := f.follow(transfer{kind: BadException, from: addr, to: now.Pad, old: old.Pad, isIndirect: true})
		return err
	}
	return nil
}
