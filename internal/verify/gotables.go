package verify

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
)

// goChecker compares the pc tables of one new Go function with those of its instructions' origins.
type goChecker struct {
	*checker
	old, now         *gotables.Func
	oldRows, newRows []gotables.Rows // by table
	compared         []bool          // by inline index
}

// start checks all that does not depend on what the instructions are.
func (g *goChecker) start(f *function) error {
	g.now, g.old = f.goFunc, g.oldGo.Find(f.spans[0].Described())
	if g.old == nil || g.old.Identity() != g.now.Identity() || !sameButForTree(g.old.FuncData(), g.now.FuncData()) {
		return violation(BadGoTable, f.start, "its record differs from its origin's")
	}
	n := int(max(g.old.Tables(), g.now.Tables(), gotables.InlineIndex+1))
	g.oldRows, g.newRows = slices.Grow(g.oldRows[:0], n)[:n], slices.Grow(g.newRows[:0], n)[:n]
	for t := range gotables.Table(n) {
		g.oldRows[t], g.newRows[t] = g.oldGo.Rows(g.old, t, g.oldRows[t]), g.newGo.Rows(g.now, t, g.newRows[t])
		if err := g.checkTable(t, f.spans); err != nil {
			return err
		}
	}
	if g.old.IsAssembly() || g.oldGo.IsSpecial(g.old) || g.oldRows[gotables.UnsafePoint].CanRestart() {
		return violation(BadGoTable, f.start, "the runtime has rules for its origin that do not hold for a copy")
	}
	first := f.spans[0]
	if uint64(first.New) == f.start && uint64(first.Old) != g.old.Entry && !g.startsByClosing(f.spans) {
		return violation(BadGoTable, f.start, "the runtime would take its first instruction for a function's entry")
	}
	if err := g.checkResume(); err != nil {
		return err
	}
	return g.checkInlining()
}

// startsByClosing reports whether the function's first instruction closes an inlined frame. The runtime never stops
// there, and the return address at its end is too far in to be taken for an entry.
func (g *goChecker) startsByClosing(spans []origin.Span) bool {
	return spans[0].Kind == origin.ClosesFrame && uint64(spans[0].New) == g.now.Entry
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

// checkTable compares one table at the entry and at every byte of every instruction.
func (g *goChecker) checkTable(t gotables.Table, spans []origin.Span) error {
	old, now := pcTableCursor{rows: g.oldRows[t]}, pcTableCursor{rows: g.newRows[t]}
	differs := func(addr uint64) error {
		return violation(BadGoTable, addr, fmt.Sprintf("its value in pc table %d differs from its origin's", t))
	}
	sameAtEntry := now.rows.At(0) == old.rows.At(0) || g.startsByClosing(spans)
	if size := now.rows.Len(); size != 0 && uint64(size) != g.now.End-g.now.Entry || !sameAtEntry {
		return differs(g.now.Entry)
	}
	for i, s := range spans[:len(spans)-1] {
		from, step := s.Described()-g.old.Entry, uint32(0)
		at, end := s.New-uint32(g.now.Entry), spans[i+1].New-uint32(g.now.Entry)
		for ; at < end; at += step {
			if from >= g.old.End-g.old.Entry {
				return violation(BadGoTable, uint64(s.New), "its origin is in another function")
			}
			want, wantFor := old.read(uint32(from))
			got, gotFor := now.read(at)
			step = min(gotFor, end-at)
			if s.Kind == origin.Copied {
				step = min(step, wantFor)
				from += uint64(step)
			}
			depth := s.Depth
			if s.Kind == origin.ClosesFrame && at == end-1 {
				depth = 0 // the runtime looks up the byte before a return address
			} else if s.Kind == origin.ClosesFrame {
				step = min(step, end-1-at)
			}
			if t == gotables.FrameSize {
				want += int32(depth)
			} else if t == gotables.UnsafePoint && depth != 0 {
				want = gotables.Unsafe
			}
			if got != want {
				return differs(g.now.Entry + uint64(at))
			}
		}
	}
	return nil
}

// check compares the frame size at a call's return address, which is where the runtime reads a caller's.
func (g *goChecker) check(in *newInstruction) error {
	if !in.Flow.IsCall() && in.kind != origin.ClosesFrame {
		return nil
	}
	size := g.newRows[gotables.FrameSize]
	if in.end() >= g.now.End || size.At(uint32(in.end()-g.now.Entry)) != size.At(uint32(in.end()-1-g.now.Entry)) {
		return violation(BadGoTable, in.addr, "its return address has another frame")
	}
	return nil
}

// matchingAfter sets no limit, since start has compared the tables span by span.
func (*goChecker) matchingAfter(*newInstruction) uint64 { return math.MaxUint64 }

// checkResume shows that a recovered panic goes on as in the original, and with the same stack map.
func (g *goChecker) checkResume() error {
	old, now := g.old.Resume(), g.now.Resume()
	if old == 0 && now == 0 {
		return nil
	}
	if in, ok := g.newAt(now, 0); !ok || old == 0 || in.old != old || now >= g.now.End {
		return violation(BadGoTable, g.now.Entry, "a recovered panic would go on at the wrong place")
	}
	g.entered.add(now)
	_, err := g.follow(transfer{kind: BadGoTable, from: now, to: now, old: old})
	return err
}

// checkInlining shows that from each inline index in use, the runtime finds the same chain of callers.
func (g *goChecker) checkInlining() error {
	g.compared = g.compared[:0]
	for _, row := range g.newRows[gotables.InlineIndex] {
		for index := row.Value; index >= 0 && (int(index) >= len(g.compared) || !g.compared[index]); {
			old, hadNode := g.oldGo.InlinedCall(g.old, index)
			now, hasNode := g.newGo.InlinedCall(g.now, index)
			// runtime.Callers reports the byte after a mark.
			same := hadNode && hasNode && uint64(now.Mark)+1 < g.now.End-g.now.Entry
			for _, t := range [...]gotables.Table{gotables.File, gotables.Line, gotables.InlineIndex} {
				same = same && g.oldRows[t].At(old.Mark) == g.newRows[t].At(now.Mark)
			}
			caller := g.oldRows[gotables.InlineIndex].At(old.Mark)
			old.Mark = now.Mark
			if !same || old != now {
				return violation(BadGoTable, g.now.Entry, "an inlined call has another name or caller than its origin")
			}
			g.compared = append(g.compared, make([]bool, max(int(index)+1-len(g.compared), 0))...)
			g.compared[index] = true
			index = caller
		}
	}
	return nil
}
