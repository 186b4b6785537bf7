package emit

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// item is a stretch of the copy that has one origin span: finished bytes, or a branch or padding whose length is not
// yet settled.
type item struct {
	span       origin.Span // New is its offset in the fragment
	kind       itemKind
	area       plan.Area
	form       target.Branch
	oldLen     uint8 // of the branch that it recodes
	kept       uint8 // how many items after a branchPadding it keeps in one window
	startsSpan bool
	isDead     bool  // of a runPadding that never runs
	start      int32 // of finished bytes, in Assembler.code
	size       int32
	// runs and fallsIn are those of a plan.Piece, in a fragment that is fitted to cache lines.
	runs, fallsIn float32
	// A branch goes to a label or, if that is plan.NoLabel, away from the copy.
	to   plan.Label
	away Reference
}

type itemKind uint8

const (
	finished    itemKind = iota
	branch               // a jump, with or without a condition
	fixedBranch          // finished but for its distance, which skips the next item
	gap                  // padding that moves the code after it within its cache line
	branchPadding
	runPadding // of no bytes, unless a run of Go code needs some
)

func (it *item) offset() int32 { return int32(it.span.New) }

// itemFixup is a fixup whose field counts from the start of an item.
type itemFixup struct {
	item int32
	Fixup
}

// itemProbe is a tracing probe at an offset in an item.
type itemProbe struct {
	item, offset int32
	old          uint64
}

func span(kind origin.Kind, old uint64) origin.Span { return origin.Span{Kind: kind, Old: uint32(old)} }

// nextItem returns the index that the next item will have.
func (a *Assembler) nextItem() int32 { return int32(len(a.items)) }

func (a *Assembler) add(it item) {
	it.area, it.span.Context = a.area, a.context
	a.items = append(a.items, it)
}

// addBytes adds old instructions as they are, as an item like it.
func (a *Assembler) addBytes(it item, old []byte) {
	if len(old) == 0 {
		return
	}
	it.start = int32(len(a.code.Bytes))
	it.size = int32(len(old))
	a.code.Bytes = append(a.code.Bytes, old...)
	a.add(it)
}

// addRuns adds what the target has just written. Any fields in that refer to the given place.
func (a *Assembler) addRuns(s origin.Span, to Reference) {
	for _, run := range a.code.Runs {
		if run.Field.Kind != target.NoField {
			a.fixups = append(a.fixups, itemFixup{a.nextItem(), Fixup{run.Field, to.plus(run.Offset)}})
		}
		s.Depth = run.Depth
		a.add(item{span: s, start: run.Start, size: run.Len})
	}
	a.code.Runs = a.code.Runs[:0]
}

func jump(s origin.Span) item { return item{kind: branch, span: s} }

func jumpIf(cond isa.Cond, s origin.Span) item {
	return item{kind: branch, span: s, form: target.Branch{Conditional: true, Cond: cond}}
}

// addBranch adds a branch to a label, or else to a place outside the copy.
func (a *Assembler) addBranch(it item, to plan.Label, away Reference) {
	it.to, it.away = to, away
	a.add(it)
}

// repeatMarker adds the mark for indirect branches that stands at an old address, if one does.
func (a *Assembler) repeatMarker(old uint64, s origin.Span) {
	var marker decode.Inst
	if code := a.program.Image.From(old); marker.Decode(a.program.Arch, code) && marker.IsBranchMarker() {
		a.addBytes(item{span: s}, code[:marker.Len])
	}
}

// keepInWindow pads before the next items if they are a busy branch of the block, with what fuses with it.
func (a *Assembler) keepInWindow(block int32, s origin.Span, items uint8) {
	if a.schedule.PadsBranches(block) {
		a.add(item{kind: branchPadding, span: s, kept: items})
	}
}
