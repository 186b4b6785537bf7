package emit

import (
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/plan"
)

// landing is where the exceptions of a fragment go that would have entered an old landing pad.
type landing struct {
	old  uint64
	item int32
}

// addLandings gives the landing pads of the present fragment a place in that fragment. first is its first item.
//
// An exception table counts pads from the start of its own code, and takes a distance of zero for none.
// So a pad that lies elsewhere, or at the very start, gets a jump at the fragment's end.
func (a *Assembler) addLandings(first int32) {
	if len(a.graph.PadSites) == 0 {
		return
	}
	usable := a.labelsAfter(first)
	copies := a.copiesOfPads()
	placed := map[uint64]bool{}
	for i := first; i < a.nextItem(); i++ { // also the items that the loop adds, since a pad may have a pad
		for _, site := range a.graph.PadSitesIn(a.items[i].oldRange()) {
			if placed[site.Pad] {
				continue
			}
			placed[site.Pad] = true
			to, isOwn := copies[site.Pad]
			switch {
			case !isOwn:
				a.addJumpToPad(site.Pad, plan.NoLabel)
			case usable[to]:
				a.landings = append(a.landings, landing{site.Pad, a.labels[to]})
			default:
				a.addJumpToPad(site.Pad, to)
			}
		}
	}
}

// labelsAfter returns the labels of the present fragment that stand after an item.
func (a *Assembler) labelsAfter(item int32) map[plan.Label]bool {
	labels := map[plan.Label]bool{}
	for _, p := range a.schedule.Pieces[a.area] {
		if !p.IsRepeat && a.labels[p.Label] > item {
			labels[p.Label] = true
		}
	}
	return labels
}

// copiesOfPads returns where each of the function's own landing pads leads, by its old address.
func (a *Assembler) copiesOfPads() map[uint64]plan.Label {
	copies := map[uint64]plan.Label{}
	for edge := range a.graph.Blocks[0].FirstEdge {
		if e := &a.graph.Edges[edge]; e.Kind == lift.Land {
			copies[e.Addr] = a.schedule.Destination(edge)
		}
	}
	return copies
}

func (a *Assembler) addJumpToPad(pad uint64, to plan.Label) {
	a.landings = append(a.landings, landing{pad, a.nextItem()})
	s := span(origin.Inserted, pad)
	a.repeatMarker(pad, s)
	a.addBranch(jump(s), to, oldEntry(pad))
}

// oldRange returns the old bytes whose table entries an item takes over.
func (it *item) oldRange() (start, end uint64) {
	start = it.span.Described()
	if it.span.Kind == origin.Copied {
		return start, start + uint64(it.size)
	}
	return start, start + uint64(max(it.oldLen, 1))
}
