package verify

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
)

// goChecker compares the pc tables of one new Go function with those of its instructions' origins.
type goChecker struct {
	*checker
	old, now         *gotables.Func
	oldRows, newRows []gotables.Rows // by table
	positions        goPositions
	visited          []lostAt // the jumps that mayReadLost has followed
}

// start checks all that does not depend on what the instructions are.
func (g *goChecker) start(f *function) error {
	g.now, g.old = f.goFunc, g.oldGo.Find(f.spans[0].Described())
	if g.old == nil || g.old.Identity() != g.now.Identity() || !sameButForTree(g.old.FuncData(), g.now.FuncData()) {
		return violation(BadGoTable, f.start, "its record differs from its origin's")
	}
	g.positions.reset()
	n := int(max(g.old.Tables(), g.now.Tables(), gotables.InlineIndex+1))
	g.oldRows, g.newRows = slices.Grow(g.oldRows[:0], n)[:n], slices.Grow(g.newRows[:0], n)[:n]
	for t := range gotables.Table(n) {
		g.oldRows[t], g.newRows[t] = g.oldGo.Rows(g.old, t, g.oldRows[t]), g.newGo.Rows(g.now, t, g.newRows[t])
	}
	if g.old.IsAssembly() || g.oldGo.IsSpecial(g.old) || !g.oldGo.KnowsPreemption(g.oldRows[gotables.UnsafePoint]) {
		return violation(BadGoTable, f.start, "the runtime has rules for its origin that do not hold for a copy")
	}
	g.settleRestarts()
	for t := range gotables.Table(n) {
		if err := g.checkTable(t, f.spans); err != nil {
			return err
		}
	}
	if err := g.checkLentNops(); err != nil {
		return err
	}
	if err := g.checkFirstByte(f.spans[0]); err != nil {
		return err
	}
	if err := g.checkResume(); err != nil {
		return err
	}
	return g.checkLentBytes()
}

// checkFirstByte shows that the function starts as its origin does. A lead has all the values of the old entry. An
// instruction that is no work of the original's needs only its position: the runtime takes a pc at the entry for that
// of a function which has not started, but reads a stack map only at a return address.
func (g *goChecker) checkFirstByte(first origin.Span) error {
	hasLead := uint64(first.New) != g.now.Entry
	switch {
	case hasLead:
	case uint64(first.Old) == g.old.Entry:
		return nil
	case first.Context != origin.NoContext && g.equivalent(uint64(first.Old), g.old.Entry):
		return nil // the inlined code has lost the NOP at its entry
	case first.Kind == origin.ClosesFrame && g.oldGo.LendsWholeNops():
		return nil // all of it stands for the call
	case !g.mayLendFirstByte():
		return violation(BadGoTable, g.now.Entry, "the runtime would take its first instruction for a function's entry")
	}
	for t := range gotables.Table(len(g.newRows)) {
		if (hasLead || isPosition(t)) && !g.sameValue(t, g.oldRows[t].At(0), g.newRows[t].At(0)) {
			return differentValue(t, g.now.Entry)
		}
	}
	return nil
}

func differentValue(t gotables.Table, addr uint64) error {
	return violation(BadGoTable, addr, fmt.Sprintf("its value in pc table %d differs from its origin's", t))
}

func sameButForTree(a, b []byte) bool {
	from, to := min(len(a), 4*gotables.InlineTree), min(len(a), 4*gotables.InlineTree+4)
	return len(a) == len(b) && bytes.Equal(a[:from], b[:from]) && bytes.Equal(a[to:], b[to:])
}

// pcTableCursor reads a table, and is quick while the offsets stay near each other.
type pcTableCursor struct {
	rows gotables.Rows
	at   int
}

// read returns the value at an offset, and for how many bytes it holds.
func (c *pcTableCursor) read(offset uint32) (value int32, length uint32) {
	if c.at < len(c.rows) && c.rows[c.at].End == offset {
		c.at++
	} else if c.at >= len(c.rows) || c.rows[c.at].End < offset || c.at > 0 && c.rows[c.at-1].End > offset {
		c.at = c.rows.Find(offset)
	}
	if c.at == len(c.rows) {
		return gotables.None, ^uint32(0)
	}
	return c.rows[c.at].Value, c.rows[c.at].End - offset
}

// checkTable compares one table at every byte of every instruction.
func (g *goChecker) checkTable(t gotables.Table, spans []origin.Span) error {
	old, now := pcTableCursor{rows: g.oldRows[t]}, pcTableCursor{rows: g.newRows[t]}
	end := g.now.End
	if t == gotables.StackMap { // see checkResume
		end = max(end, g.now.Resume()+g.arch.PCQuantum)
	}
	if size := now.rows.Len(); size != 0 && uint64(size) != end-g.now.Entry {
		return differentValue(t, g.now.Entry)
	}
	for i, s := range spans[:len(spans)-1] {
		from := s.Described() - g.old.Entry
		at, end := s.New-uint32(g.now.Entry), spans[i+1].New-uint32(g.now.Entry)
		for at < end {
			if from >= g.old.End-g.old.Entry {
				return violation(BadGoTable, uint64(s.New), "its origin is in another function")
			}
			want, wantFor := old.read(uint32(from))
			got, gotFor := now.read(at)
			step := min(gotFor, end-at)
			depth := s.Depth
			switch {
			case s.Kind == origin.Copied:
				step = min(step, wantFor)
			case g.oldGo.LendsWholeNops():
				step = uint32(g.arch.PCQuantum)
			case s.Kind == origin.ClosesFrame && at == end-1:
				depth = 0 // the runtime looks up the byte before a return address
			case s.Kind == origin.ClosesFrame:
				step = min(step, end-1-at)
			}
			switch {
			case isPosition(t) && g.mayLendNop(s.Kind, at):
				g.positions.noteNop(t, at, uint32(from))
			case isPosition(t) && g.mayLend(at):
				step = 1
				g.noteIfLent(t, at, want, got)
			case t == gotables.UnsafePoint && got == gotables.Unsafe && g.mayForbidPreemption(s.Kind):
			case !g.sameValue(t, expectedValue(t, want, s.Kind, depth), got):
				return differentValue(t, g.now.Entry+uint64(at))
			}
			at += step
			if s.Kind == origin.Copied {
				from += uint64(step)
			}
		}
	}
	return nil
}

// expectedValue returns what a table must say of new code, given its origin's value. The goroutine must not be stopped
// with bytes on its stack that no map describes, or in the caller's code while the callee is half done.
func expectedValue(t gotables.Table, old int32, kind origin.Kind, depth uint8) int32 {
	switch {
	case t == gotables.FrameSize:
		return old + int32(depth)
	case t == gotables.UnsafePoint && (depth != 0 || kind == origin.CallsRest):
		return gotables.Unsafe
	}
	return old
}

// check covers what the runtime looks up beyond an instruction's first byte. It reads a caller's frame size at the
// return address and its position just before that, and reports an interrupted instruction by the byte after its first.
func (g *goChecker) check(in *newInstruction) error {
	if in.Flow == isa.Next && in.addr+1 == g.now.End {
		return violation(BadGoTable, in.addr, "a profile would take it for the next function's")
	}
	if err := g.checkUnsaved(in); err != nil {
		return err
	}
	if !in.Flow.IsCall() && in.kind != origin.ClosesFrame {
		return nil
	}
	size, last := g.newRows[gotables.FrameSize], uint32(in.end()-1-g.now.Entry)
	if in.end() >= g.now.End || size.At(last+1) != size.At(last) {
		return violation(BadGoTable, in.addr, "its return address has another frame")
	}
	if g.positions.lent[last] {
		return violation(BadGoTable, in.addr, "its return address has another position")
	}
	return nil
}

// matchingAfter sets no limit, since start has compared the tables span by span.
func (*goChecker) matchingAfter(*newInstruction) uint64 { return math.MaxUint64 }

// checkResume shows that a recovered panic goes on as in the original. That place may lie in a later function, but
// after a fault the collector looks up its stack map in this one's table.
func (g *goChecker) checkResume() error {
	old, now := g.old.Resume(), g.now.Resume()
	if old == 0 && now == 0 {
		return nil
	}
	if in, ok := g.newAt(now, 0); !ok || old == 0 || in.old != old || in.context != origin.NoContext {
		return violation(BadGoTable, g.now.Entry, "a recovered panic would go on at the wrong place")
	}
	const t = gotables.StackMap
	if g.oldRows[t].At(uint32(old-g.old.Entry)) != g.newRows[t].At(uint32(now-g.now.Entry)) {
		return differentValue(t, now)
	}
	g.entered.add(now)
	_, err := g.follow(transfer{kind: BadGoTable, from: now, to: now, old: old})
	return err
}
