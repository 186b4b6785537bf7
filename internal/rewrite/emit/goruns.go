package emit

import (
	"sort"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/plan"
)

// In a Go copy with inlined calls, each run of code from one function is a function of its own to the runtime.
// Its tables may need bytes that its code does not have, so this file notes where padding could stand, and adds some
// where package gotables asks for it.

func (a *Assembler) hasGoRuns() bool {
	return a.graph.Function.Go != nil && len(contextsOf(a.schedule)) > 0
}

// allowPadding notes a place where padding would run.
func (a *Assembler) allowPadding(s origin.Span) {
	if a.hasGoRuns() {
		a.add(item{kind: runPadding, span: s})
	}
}

// allowDeadPadding notes the end of a piece, if control never gets there.
func (a *Assembler) allowDeadPadding(p *plan.Piece) {
	if a.hasGoRuns() && (p.NeedsJump || p.Onward == plan.NoEdge) {
		last := a.items[len(a.items)-1].span
		a.add(item{kind: runPadding, span: span(origin.Inserted, last.Described()), isDead: true})
	}
}

// leadIntoPiece is leadIntoRun for a piece. One that closes a frame needs no lead, since the runtime's tables give its
// first byte to the entry.
func (a *Assembler) leadIntoPiece(p *plan.Piece) {
	if a.schedule.IsStub(p.Label) {
		a.leadIntoRun(a.edgeSpan(p.Onward).Described())
	} else if kind := a.schedule.Role(int32(p.Label)).Kind; kind != plan.ClosesFrame && kind != plan.CallsRest {
		a.leadIntoRun(a.graph.Blocks[p.Label].Addr)
	}
}

// leadIntoRun puts a lead before the code for an old address, if that starts a run elsewhere than at the entry.
func (a *Assembler) leadIntoRun(old uint64) {
	if !a.hasGoRuns() || len(a.items) == 0 {
		return
	}
	f, last := a.program.Go.Find(old), &a.items[len(a.items)-1]
	if last.area == a.area && last.isDead && old != f.Entry && a.goFuncOf(last) != f {
		a.addLead(old)
	}
}

func (a *Assembler) goFuncOf(it *item) *gotables.Func { return a.program.Go.Find(it.span.Described()) }

// endsGoRunBriefly reports whether the last instruction of a block is the pop that ends most inlined Go functions.
// A run cannot end in one byte, and a longer pop costs less than a NOP after it.
func (a *Assembler) endsGoRunBriefly(in *decode.Inst) bool {
	return a.context != origin.NoContext && a.hasGoRuns() && in.Operation().Op == isa.Pop
}

// padGoRuns lengthens the runs that are too short for their tables, and reports whether there were any.
func (a *Assembler) padGoRuns(fragments *[plan.Areas]Fragment) (hasGrown bool) {
	if !a.hasGoRuns() {
		return false
	}
	if a.goTables == nil {
		a.goTables = a.program.Go.NewDescriber()
	}
	for area, f := range fragments {
		// Damaged tables give no runs here, and package link reports them.
		runs, _ := a.goTables.DescribeRuns(f.Code, f.Spans)
		for _, run := range runs {
			if run.Shortage == (gotables.Shortage{}) {
				continue
			}
			if padding := a.paddingIn(plan.Area(area), run); padding != nil {
				needed := int32(a.program.Go.PaddingFor(run.Shortage.Marks))
				padding.size += needed
				hasGrown = true
			}
		}
	}
	return hasGrown
}

// paddingIn returns the best place in a run for what it lacks: the last one, unless another would do and never runs.
func (a *Assembler) paddingIn(area plan.Area, run *gotables.Fragment) (best *item) {
	first := sort.Search(len(a.items), func(i int) bool {
		return a.items[i].area > area || a.items[i].area == area && a.items[i].span.New >= run.Offset
	})
	end := run.Offset + run.Size
	for i := first; i < len(a.items) && a.items[i].area == area && a.items[i].span.New <= end; i++ {
		it := &a.items[i]
		switch {
		case it.kind != runPadding || a.goFuncOf(it) != run.Func:
		case run.Shortage.AtEnd:
			if it.span.New+uint32(it.size) == end {
				return it
			}
		case best == nil || it.isDead || !best.isDead:
			best = it
		}
	}
	return best
}
