package link

import (
	"cmp"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
)

// addLabels makes dladdr give each new instruction the name that it gives the origin.
func (d *description) addLabels(w *elfimage.Writer, program *lift.Program) {
	exports := exportedCode(program.Image)
	if len(exports) == 0 {
		return
	}
	var labels []elfimage.Label
	var before origin.Extent
	for span := range d.origins.All() {
		start := uint64(span.New)
		// A crash log looks up a return address as it is. Where the callee of an inlined call ends with a call, that
		// address is the first of the caller's code.
		if span.Kind == origin.ClosesFrame && endsWithCall(program, before) {
			if n := len(labels); n > 0 && labels[n-1].End == start {
				labels[n-1].End++
			}
			start++
		}
		if span.Kind.IsInCopy() {
			labels = appendLabels(labels, exports, span, start)
		}
		before = span
	}
	w.AddLabels(labels)
}

// exportedCode returns which old code dladdr gives which name, in ascending order. Of aliases it takes the first.
func exportedCode(img *elfimage.Image) (exports []elfimage.Label) {
	for i := range img.DynSymbols {
		if s := &img.DynSymbols[i]; s.Defined() && !s.Local() && s.Size > 0 {
			exports = append(exports, elfimage.Label{Start: s.Value, End: s.Value + s.Size, Symbol: i})
		}
	}
	slices.SortStableFunc(exports, func(a, b elfimage.Label) int { return cmp.Compare(a.Start, b.Start) })
	exports = slices.CompactFunc(exports, func(a, b elfimage.Label) bool { return a.Start == b.Start })
	for i := 1; i < len(exports); i++ {
		exports[i-1].End = min(exports[i-1].End, exports[i].Start)
	}
	return exports
}

// appendLabels names the bytes of a span, from a new address on.
func appendLabels(labels, exports []elfimage.Label, span origin.Extent, from uint64) []elfimage.Label {
	oldStart, oldEnd := span.Source()
	first := sort.Search(len(exports), func(i int) bool { return exports[i].End > oldStart })
	for _, export := range exports[first:] {
		if export.Start >= oldEnd {
			break
		}
		start, end := max(span.Project(export.Start), from), span.Project(export.End)
		switch n := len(labels); {
		case start >= end:
		case n > 0 && labels[n-1].End == start && labels[n-1].Symbol == export.Symbol:
			labels[n-1].End = end
		default:
			labels = append(labels, elfimage.Label{Start: start, End: end, Symbol: export.Symbol})
		}
	}
	return labels
}

// endsWithCall reports whether the address after a span is a return address.
func endsWithCall(program *lift.Program, span origin.Extent) bool {
	if !span.Kind.IsWork() {
		return false
	}
	_, end := span.Source()
	var last decode.Inst
	return last.Decode(program.Arch, program.Image.From(program.InstructionAt(end-1))) && last.Flow.IsCall()
}
