package verify

import (
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/sframe"
)

// hasNewSFrame reports whether the output offers an .sframe that must cover native copies. It may offer none instead.
func (c *checker) hasNewSFrame() bool {
	isOffered := c.after.Section(elfimage.SFrameSection) != nil || c.after.Segment(elfimage.SegmentSFrame) != nil
	old := c.before.Section(elfimage.SFrameSection)
	return isOffered && len(c.newFrames.FDEs) > len(c.oldFrames.FDEs) && (old == nil || old.Loaded())
}

// checkSFrameTable shows that the old code keeps its rows in .sframe, and notes whether the old table is gone.
func (c *checker) checkSFrameTable(context.Context) (err error) {
	if !c.hasNewSFrame() {
		return nil
	}
	if c.oldSFrame, err = sframe.Read(c.before); err == nil {
		c.newSFrame, err = sframe.Read(c.after)
	}
	if err != nil {
		return violation(BadUnwind, 0, "the file "+err.Error())
	}
	section, segment := c.after.Section(elfimage.SFrameSection), c.after.Segment(elfimage.SegmentSFrame)
	if segment != nil && (segment.Vaddr != section.Addr || segment.Memsz != section.Size) {
		return violation(BadUnwind, segment.Vaddr, "the segment of .sframe does not lead to it")
	}
	if !c.newSFrame.WasSorted {
		return violation(BadUnwind, section.Addr, ".sframe is not sorted")
	}
	old, now := c.oldSFrame.Funcs, c.newSFrame.Funcs
	isSame := func(a, b sframe.Func) bool {
		return a.Start == b.Start && a.End == b.End && a.Attributes == b.Attributes && slices.Equal(a.Rows, b.Rows)
	}
	keepsOld := len(now) >= len(old) && slices.EqualFunc(old, now[:len(old)], isSame)
	if c.oldSFrame.Kind != c.newSFrame.Kind || !keepsOld || len(now) > len(old) && now[len(old)].Start < c.oldEnd {
		return violation(BadUnwind, section.Addr, ".sframe says something else of the old code")
	}
	if s := c.before.Section(elfimage.SFrameSection); c.isGone(s) {
		c.dropped = append(c.dropped, gotables.Range{Start: s.Addr, End: s.Addr + s.Size})
	}
	return nil
}

// checkSFrameRows shows that each byte of the copies has the row in .sframe that its origin has, or none like that.
func (c *checker) checkSFrameRows(context.Context) error {
	if c.newSFrame == nil {
		return nil
	}
	spans := c.origins.Spans
	for i, span := range spans {
		if span.Kind == origin.Gap || span.Kind == origin.Veneer {
			continue
		}
		start, end := uint64(span.New), uint64(spans[i+1].New)
		first := describedByte{addr: start, old: span.Described(), depth: span.Depth}
		if span.Kind == origin.ClosesFrame || span.Kind == origin.CallsThunk { // its last byte stands for the call
			end--
			if err := c.compareSFrameRows(describedByte{addr: end, old: first.old}, end+1, false); err != nil {
				return err
			}
		}
		if span.Kind == origin.CallsThunk {
			first.old = uint64(origin.ThunkOf(spans, i).Old)
		}
		if err := c.compareSFrameRows(first, end, span.Kind == origin.Copied); err != nil {
			return err
		}
	}
	return nil
}

// compareSFrameRows compares the bytes from one up to an end. Their origins advance with them, or are all the same.
func (c *checker) compareSFrameRows(b describedByte, end uint64, advances bool) error {
	for b.addr < end {
		oldFunc, old, oldEnd := c.oldSFrame.At(b.old)
		newFunc, now, newEnd := c.newSFrame.At(b.addr)
		if (oldFunc == nil) != (newFunc == nil) ||
			oldFunc != nil && (oldFunc.Attributes != newFunc.Attributes || now != c.lowered(oldFunc, old, b.depth)) {
			return violation(BadUnwind, b.addr, "its row in .sframe differs from its origin's")
		}
		step := newEnd - b.addr
		if advances {
			step = min(step, oldEnd-b.old)
			b.old += step
		}
		b.addr += step
	}
	return nil
}

// lowered adds a depth to each offset that counts from the stack pointer.
func (c *checker) lowered(f *sframe.Func, s sframe.State, depth uint8) sframe.State {
	words := s.Words[:s.Count]
	if !f.IsFlexible() && s.OnStackPointer && len(words) > 0 {
		words[0] += int32(depth)
	}
	const dereferences = 2
	onStackPointer := int32(c.arch.CFI.StackPointer)<<3 | 1
	for f.IsFlexible() && len(words) >= 2 {
		if words[0]&^dereferences == onStackPointer {
			words[1] += int32(depth)
		}
		if words[0] != 0 {
			words = words[1:]
		}
		words = words[1:]
	}
	return s
}
