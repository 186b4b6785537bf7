package verify

import (
	"bytes"
	"context"
	"debug/elf"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// checkFrameTables shows that the old code keeps its FDEs, that the new code has some, and that the index leads to them all.
func (c *checker) checkFrameTables(context.Context) (err error) {
	if c.oldFrames, err = unwind.Read(c.before); err == nil {
		c.newFrames, err = unwind.Read(c.after)
	}
	if err != nil {
		return violation(BadUnwind, 0, "the file "+err.Error())
	}
	fdes := c.newFrames.FDEs
	for i := range c.oldFrames.FDEs {
		if old := &c.oldFrames.FDEs[i]; i >= len(fdes) || !c.sameFDE(old, &fdes[i]) {
			return violation(BadUnwind, old.Start, "the original's FDE is missing or changed")
		}
	}
	if old, now := c.before.Segment(elf.PT_GNU_EH_FRAME), c.after.Segment(elf.PT_GNU_EH_FRAME); len(fdes) == len(c.oldFrames.FDEs) {
		// Only Go functions have copies. The old tables are then data like any other.
		if (old == nil) != (now == nil) || old != nil && (old.Vaddr != now.Vaddr || old.Memsz != now.Memsz) {
			return violation(BadUnwind, 0, "the index has moved")
		}
		return nil
	}

	index, section, err := unwind.ReadIndex(c.after)
	if err != nil || len(index) != len(fdes) || section != c.after.Section(elfimage.FrameSection).Addr {
		return violation(BadUnwind, section, "the index does not match .eh_frame")
	}
	anchored := false
	for i, entry := range index {
		want := unwind.IndexEntry{Start: fdes[i].Start, FDE: c.newFrames.Address(&fdes[i])}
		if i < len(c.oldFrames.FDEs) && c.oldFrames.FDEs[i].Anchored {
			want.FDE, anchored = c.oldFrames.Address(&c.oldFrames.FDEs[i]), true
		}
		if entry != want {
			return violation(BadUnwind, entry.Start, "the index does not lead to its FDE")
		}
	}
	oldIndex, _, _ := unwind.ReadIndex(c.before)
	for _, entry := range oldIndex {
		if !c.before.Section(elfimage.FrameSection).Contains(entry.FDE) {
			return violation(BadUnwind, entry.Start, "the original has an FDE outside .eh_frame, which is lost")
		}
	}
	for _, name := range []string{elfimage.FrameSection, elfimage.FrameIndexSection} {
		if s := c.before.Section(name); s != nil && c.isGone(s) && !anchored {
			c.dropped = append(c.dropped, gotables.Range{Start: s.Addr, End: s.Addr + s.Size})
		}
	}
	return nil
}

func (c *checker) sameFDE(old, now *unwind.FDE) bool {
	program := c.newFrames.Program(now)
	rest, same := bytes.CutPrefix(program, c.oldFrames.Program(old))
	sameRows := same && len(bytes.Trim(rest, "\x00")) == 0 || old.Anchored // unwinders go on reading its old record
	return sameRows && old.Start == now.Start && old.End == now.End && old.LSDA == now.LSDA &&
		c.oldFrames.CIEs[old.CIE].SameRules(&c.newFrames.CIEs[now.CIE])
}

// padRange is new code whose exceptions enter pad.
type padRange struct{ start, end, pad uint64 }

// side is one file's tables for a function.
type side struct {
	fde  *unwind.FDE
	rows unwind.Rows
	row  int
	lsda *unwind.LSDA
}

func (s *side) load(frames *unwind.Frames, fde *unwind.FDE) (err error) {
	s.fde, s.row, s.lsda = fde, 0, nil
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
func (s *side) seek(addr uint64) (moved bool) {
	if s.rows[s.row].Addr <= addr && (s.row+1 == len(s.rows) || addr < s.rows[s.row+1].Addr) {
		return false
	}
	s.row = s.rows.Index(addr)
	return true
}

// steadyAfter returns how many bytes after addr, which is in the present row, have its row and its call site.
func (s *side) steadyAfter(addr uint64) uint64 {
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
	now side
	old *side
	// olds holds the tables of all the origins so far, since a copy may go to and fro between a function and its
	// cold parts. loaded gives their indexes.
	olds      []*side
	loaded    map[*unwind.FDE]int
	compared  bool // the present rows, at this depth
	depth     uint8
	followed  map[[2]uint64]bool // pairs of landing pads
	padRanges []padRange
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
		f.padRanges = append(f.padRanges, padRange{site.Start, site.End, site.Pad})
	}
	return nil
}

// check compares an instruction's entries at its first byte, which a signal sees, and at its last, which a callee's
// unwinding sees.
func (f *frameChecker) check(in *copied) error {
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
			if f.compared, f.depth = true, span.Depth; !f.sameState() {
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

func (f *frameChecker) alikeAfter(in *copied) uint64 {
	return min(f.now.steadyAfter(in.end()-1), f.old.steadyAfter(in.old+uint64(in.Len)-1))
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
		f.olds = append(f.olds, new(side))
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
		return now.Rules[unwind.ReturnAddress].Kind == unwind.Undefined
	}
	if old.CFA.Register == unwind.StackPointer {
		old.CFA.Offset += int32(f.depth)
	}
	same := func(oldHandle, newHandle int32) bool {
		return bytes.Equal(f.oldFrames.Expression(oldHandle), f.newFrames.Expression(newHandle))
	}
	if old.CFA.Expression != 0 && now.CFA.Expression != 0 && same(old.CFA.Expression, now.CFA.Expression) {
		old.CFA = now.CFA
	}
	for column := range old.Rules {
		if rule, other := &old.Rules[column], now.Rules[column]; rule.Kind >= unwind.Expression && rule.Kind == other.Kind && same(rule.Value, other.Value) {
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
		_, err := f.follow(way{kind: BadException, from: addr, to: now.Pad, old: old.Pad})
		return err
	}
	return nil
}

// checkPersonalities shows that no personality routine can tell a copy's tables from its original's.
func (c *checker) checkPersonalities(context.Context) error {
	personalities := c.oldFrames.Personalities()
	for i := range c.originals {
		f := &c.originals[i]
		if f.fde == nil || f.pieces == 0 {
			continue
		}
		switch personalities[f.fde.CIE] {
		case unwind.Foreign:
			c.blameStay(f, "its personality routine is not known")
		case unwind.Unidentified:
			if f.pieces > 1 || f.fde.LSDA == 0 {
				c.blameStay(f, "its personality routine is not known, and it is not in one piece with one table")
			}
		}
	}
	return nil
}
