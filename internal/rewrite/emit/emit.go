// Package emit turns the schedule of one function into the bytes of its copy, with an origin for each of them.
//
// It chooses nothing but the lengths of branches and padding. A copy has no address yet, so whatever it refers to
// outside its own fragment is left as a fixup for package link.
package emit

import (
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// Assembler makes one copy after another, and reuses its memory. One goroutine may use it.
type Assembler struct {
	program *lift.Program
	target  target.Target
	padding target.Padding
	plain   *isa.PlainLengths
	// slots and pages are nil where the target lacks them.
	slots target.Shortcutter
	pages target.PageMover
	// extent bounds the distance between the fragments of a copy.
	extent int32
	// hasMarks says that the processor may insist on branch markers.
	hasMarks bool

	schedule *plan.Schedule
	graph    *lift.Graph

	code     target.Code      // the bytes of the finished items
	items    []item           // of the hot area, and then of the cold one
	area     plan.Area        // of the items that are added next
	context  origin.ContextID // likewise
	labels   []int32          // the item that each label stands at
	fixups   []itemFixup
	probes   []itemProbe
	closers  []Closer
	landings []landing
	samplers []sampler  // those of the present area
	refills  []refill   // likewise
	spare    isa.Regs   // those that a counter may change anywhere
	fragile  int        // how many instructions of the present area must keep off some addresses
	isSigned bool       // the entry's stub has signed the return address
	isSmall  bool       // it has inlined calls, and a conditional branch would reach across any fragment
	gaps     []gapSizes // of the hot fragment
	phase    int32      // where in a cache line that starts
	scratch  Fragment

	goTables *gotables.Describer // nil until a Go copy has inlined calls
}

// AnyExtent is the extent of copies whose fragments may lie as far apart as a jump reaches.
const AnyExtent = math.MaxInt32

// NewAssembler returns an assembler for the functions of a program, whose copies will all lie within extent bytes.
func NewAssembler(program *lift.Program, t target.Target, extent int32) *Assembler {
	a := &Assembler{program: program, target: t, padding: t.Padding(), plain: program.Arch.Plain(), extent: extent}
	a.slots, _ = t.(target.Shortcutter)
	a.pages, _ = t.(target.PageMover)
	a.hasMarks = program.HasMarkedTargets()
	return a
}

// Assemble returns the copy that a schedule describes.
func (a *Assembler) Assemble(s *plan.Schedule) *Copy {
	a.reset(s)
	for area := range plan.Areas {
		a.translateArea(area)
	}
	a.relax()
	fragments := a.encode()
	for a.padGoRuns(&fragments) {
		a.relax()
		fragments = a.encode()
	}
	return &Copy{
		Function:        s.Graph.Function,
		Threads:         s.Threads,
		Patch:           patchOf(s),
		PatchSkips:      s.Graph.PatchSkips,
		Fragments:       fragments,
		Entries:         a.entries(),
		LandingPads:     a.landingPads(),
		Probes:          a.probePlaces(),
		Closers:         a.closerPlaces(),
		Contexts:        contextsOf(s),
		Tables:          a.tables(),
		TakenBranches:   s.TakenBranches,
		InlinedBranches: s.InlinedBranches,
	}
}

func (a *Assembler) reset(s *plan.Schedule) {
	a.schedule = s
	a.graph = s.Graph
	a.spare = a.findSpare()
	a.isSigned = false
	a.isSmall = s.Expansion != nil && a.isSmallCopy()
	a.code.Bytes = a.code.Bytes[:0]
	a.items = a.items[:0]
	a.labels = slices.Grow(a.labels[:0], s.Labels())[:s.Labels()]
	a.fixups = a.fixups[:0]
	a.probes = a.probes[:0]
	a.closers = a.closers[:0]
	a.landings = a.landings[:0]
	a.phase = 0
}

func patchOf(s *plan.Schedule) uint64 {
	if s.KeepsEntry {
		return 0
	}
	return s.Graph.Patch
}
