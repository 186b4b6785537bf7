package link

import (
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/unwind"
	"github.com/temper-opt/temper/internal/rewrite/emit"
	"github.com/temper-opt/temper/internal/rewrite/plan"
)

// description is all that the writers of tables need to know about the copies. They know nothing of layout, and derive
// each new row from the old one by way of the origin map.
type description struct {
	spare       [2]uint64 // see addSpare
	origins     *origin.Map
	closers     map[uint64]origin.ContextID // the inlined calls, by the instructions that they return through
	goFragments []*gotables.Fragment
	goAdapters  []*gotables.Fragment
	native      []unwind.Piece                           // ascending
	entries     map[uint64]uint64                        // from old address to new
	ownEntries  [plan.OtherThreads + 1]map[uint64]uint64 // see placement
	probes      map[uint64]uint64                        // likewise
}

func (p *placement) describe(program *lift.Program) *description {
	return &description{
		spare:       [2]uint64{p.spare.Addr, p.spare.Addr + p.spare.Size},
		origins:     p.mapOrigins(program.Image),
		closers:     p.closers(),
		goFragments: p.goFragments(),
		goAdapters:  p.goAdapters,
		native:      p.nativePieces(),
		entries:     p.entries,
		ownEntries:  p.ownEntries,
		probes:      p.probes(),
	}
}

func (p *placement) mapOrigins(img *elfimage.Image) *origin.Map {
	m := &origin.Map{Machine: img.Arch.Machine, Original: img.Fingerprint()}
	m.Spans = make([]origin.Span, 0, p.mostSpans())
	m.BuildID, _ = img.BuildID()
	m.Spans = p.veneers.appendSpans(m.Spans)
	before := make(map[*placedCopy]origin.ContextID) // how many contexts precede those of a copy that has any
	for c := range p.inArea(plan.HotArea) {
		if len(c.Contexts) > 0 {
			before[c] = origin.ContextID(len(m.Contexts))
			appendContexts(m, c.Contexts)
		}
	}
	for area := range plan.Areas {
		for c := range p.inArea(area) {
			if f := &c.Fragments[area]; len(f.Code) > 0 {
				appendOrigins(m, f, uint32(c.addrs[area]), before[c])
			}
		}
	}
	return m
}

func (p *placement) closers() map[uint64]origin.ContextID {
	closers := map[uint64]origin.ContextID{}
	before := origin.NoContext
	for c := range p.inArea(plan.HotArea) {
		for _, closer := range c.Closers {
			closers[p.resolve(c, closer.At)] = renumber(closer.Context, before)
		}
		before += origin.ContextID(len(c.Contexts))
	}
	return closers
}

func appendContexts(m *origin.Map, contexts []origin.Context) {
	before := origin.ContextID(len(m.Contexts))
	for _, c := range contexts {
		c.Parent = renumber(c.Parent, before)
		m.Contexts = append(m.Contexts, c)
	}
}

// renumber turns a context of one copy into that of the whole map, in which some others come before the copy's.
func renumber(id, before origin.ContextID) origin.ContextID {
	if id == origin.NoContext {
		return id
	}
	return id + before
}

// mostSpans counts the spans of all fragments, and a gap after each.
func (p *placement) mostSpans() (n int) {
	for i := range p.copies {
		for area := range plan.Areas {
			n += len(p.copies[i].Fragments[area].Spans) + 1
		}
	}
	return n
}

// appendOrigins extends a map by a fragment that stands at addr.
func appendOrigins(m *origin.Map, f *emit.Fragment, addr uint32, contextsBefore origin.ContextID) {
	if n := len(m.Spans); n > 0 && m.Spans[n-1].New == addr {
		m.Spans = m.Spans[:n-1] // a gap of no bytes
	}
	for _, s := range f.Spans {
		s.New += addr
		s.Context = renumber(s.Context, contextsBefore)
		m.Spans = append(m.Spans, s)
	}
	m.Spans = append(m.Spans, origin.Span{Kind: origin.Gap, New: addr + uint32(len(f.Code))})
}

func (p *placement) nativePieces() (pieces []unwind.Piece) {
	for area := range plan.Areas {
		for c := range p.inArea(area) {
			size := uint64(len(c.Fragments[area].Code))
			if c.Function.Go == nil && size > 0 {
				start := c.addrs[area]
				pieces = append(pieces, unwind.Piece{Start: start, End: start + size, Pads: p.landingPads(c, area)})
			}
		}
	}
	return pieces
}

// landingPads returns where a fragment's exceptions land, by the old pads' addresses.
func (p *placement) landingPads(c *placedCopy, area plan.Area) map[uint64]uint64 {
	if len(c.LandingPads) == 0 {
		return nil
	}
	pads := map[uint64]uint64{}
	for _, pad := range c.LandingPads {
		if pad.At.Kind == emit.ReferenceKind(area) {
			pads[pad.Old] = p.resolve(c, pad.At)
		}
	}
	return pads
}

func (p *placement) probes() map[uint64]uint64 {
	probes := map[uint64]uint64{}
	for i := range p.copies {
		c := &p.copies[i]
		for _, probe := range c.Probes {
			probes[probe.Old] = p.resolve(c, probe.At)
		}
	}
	return probes
}
