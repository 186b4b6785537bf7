package emit

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// encode writes out the items, which have their offsets by now.
func (a *Assembler) encode() (fragments [plan.Areas]Fragment) {
	next, fixups := 0, a.fixups
	for area := range plan.Areas {
		// The slices grow in scratch, and the copy gets them at their exact lengths.
		f := &a.scratch
		*f = Fragment{Code: f.Code[:0], Fixups: f.Fixups[:0], Spans: f.Spans[:0]}
		for ; next < len(a.items) && a.items[next].area == area; next++ {
			it := &a.items[next]
			for ; len(fixups) > 0 && int(fixups[0].item) == next; fixups = fixups[1:] {
				f.addFixup(it, fixups[0].Field, a.settled(fixups[0].To))
			}
			a.encodeItem(f, next)
			a.addSpans(f, it)
		}
		fragments[area] = Fragment{
			Code:      slices.Clone(f.Code),
			Fixups:    slices.Clone(f.Fixups),
			Spans:     slices.Clone(f.Spans),
			Alignment: max(a.alignmentOf(area), a.pointerAlignmentOf(area)),
		}
	}
	fragments[plan.HotArea].Phase = uint64(a.phase)
	return fragments
}

// alignmentOf returns the boundary that a fragment must start on, for its padding to work.
func (a *Assembler) alignmentOf(area plan.Area) uint64 {
	switch {
	case area == plan.ColdArea:
		return a.program.Arch.PCQuantum
	case a.schedule.FitsLines:
		return plan.LineSize
	case a.schedule.PaddedBlocks != nil:
		return uint64(a.padding.Window)
	}
	return uint64(a.padding.Alignment)
}

// pointerAlignmentOf returns the boundary that the pointers to a fragment need, or zero.
func (a *Assembler) pointerAlignmentOf(area plan.Area) uint64 {
	if area != plan.HotArea {
		return 0
	}
	return uint64(a.graph.Function.PointerAlignment)
}

// addFixup adds a fixup for a field that counts from an item's start.
func (f *Fragment) addFixup(it *item, field target.Field, to Reference) {
	field.At += it.span.New
	f.Fixups = append(f.Fixups, Fixup{field, to})
}

func (a *Assembler) encodeItem(f *Fragment, index int) {
	switch it := &a.items[index]; it.kind {
	case finished:
		f.Code = append(f.Code, a.bytesOf(it)...)
	case branch:
		a.encodeBranch(f, it)
	case fixedBranch:
		var in decode.Inst
		in.Decode(a.program.Arch, a.bytesOf(it))
		f.Code = a.target.(target.FixedBrancher).AppendFixedBranch(f.Code, a.bytesOf(it), in, a.items[index+1].size)
	case gap, branchPadding, runPadding:
		f.Code = a.target.AppendNops(f.Code, int(it.size))
	}
}

func (a *Assembler) bytesOf(it *item) []byte { return a.code.Bytes[it.start:][:it.size] }

func (a *Assembler) encodeBranch(f *Fragment, it *item) {
	var distance int32
	switch local := a.localTarget(it); {
	case local != nil:
		distance = local.offset() - it.offset()
	case it.to != plan.NoLabel:
		f.addFixup(it, a.target.BranchField(it.form), a.placeOf(a.labels[it.to]))
	default:
		f.addFixup(it, a.target.BranchField(it.form), a.settled(it.away))
	}
	f.Code = a.target.AppendBranch(f.Code, it.form, distance)
}

// addSpans records an item's origins. A branch over a jump has two.
func (a *Assembler) addSpans(f *Fragment, it *item) {
	if !it.form.Conditional || !it.form.Long || !a.program.Arch.HasShortConditions() {
		a.addSpan(f, it)
		return
	}
	opposite, onward := *it, *it
	opposite.size = a.target.BranchLen(target.Branch{Conditional: true, Cond: it.form.Cond})
	onward.span.Kind, onward.oldLen = origin.Inserted, 0
	onward.span.New += uint32(opposite.size)
	a.addSpan(f, &opposite)
	a.addSpan(f, &onward)
}

// addSpan records an item's origin, unless the last span already says the same.
func (a *Assembler) addSpan(f *Fragment, it *item) {
	if it.size == 0 {
		return
	}
	s := it.span
	if s.Kind == origin.Recoded && int32(it.oldLen) == it.size {
		s.Kind = origin.Copied
	}
	// A repeated jump may stand right before itself, and a branch can enter a recoded span only at its start.
	standsAlone := s.Kind == origin.Recoded && it.oldLen != 0 || it.startsSpan
	if len(f.Spans) == 0 || standsAlone || !a.continues(f.Spans[len(f.Spans)-1], s) {
		f.Spans = append(f.Spans, s)
	}
}

// continues reports whether last, if it went on, would say of the next bytes what next does.
func (a *Assembler) continues(last, next origin.Span) bool {
	if last.Kind != next.Kind || last.Depth != next.Depth || last.Context != next.Context {
		return false
	}
	if next.Kind != origin.Copied {
		return last.Old == next.Old
	}
	// A span lies within one FDE, even where a cold part or a tail call's target directly follows a function.
	if last.Old+next.New-last.New != next.Old {
		return false
	}
	if next.Context != origin.NoContext {
		return a.program.PartStart(uint64(next.Old)) != uint64(next.Old)
	}
	return !a.graph.Function.HasPartAt(a.program, uint64(next.Old))
}
