package emit

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
)

// landing is where the exceptions of a fragment go that entered an old landing pad.
type landing struct {
	old  uint64
	item int32
}

// addLandings gives every landing pad of a fragment's items a place in that fragment, where first is its first item.
// An exception table counts pads from the start of its own code, and takes a distance of zero for none.
// So a pad that lies elsewhere, or at the very start, gets a jump at the fragment's end.
func (a *assembler) addLandings(area, first int) {
	if len(a.graph.PadSites) == 0 {
		return
	}
	here := map[label]bool{}
	for _, p := range a.places[area] {
		if !p.repeat && int(a.labels[p.label]) > first {
			here[p.label] = true
		}
	}
	edges := map[uint64]int32{}
	for edge := range a.graph.Blocks[0].FirstEdge {
		if e := &a.graph.Edges[edge]; e.Kind == lift.Land {
			edges[e.Addr] = edge
		}
	}
	placed := map[uint64]bool{}
	for i := first; i < len(a.items); i++ { // also those that the loop adds, since a pad may have a pad
		for _, site := range a.graph.PadSitesIn(a.items[i].origins()) {
			if placed[site.Pad] {
				continue
			}
			placed[site.Pad] = true
			to := noLabel
			if edge, known := edges[site.Pad]; known {
				to = a.destination(edge)
			}
			if here[to] {
				a.landings = append(a.landings, landing{site.Pad, a.labels[to]})
			} else {
				a.addJumpToPad(site.Pad, to)
			}
		}
	}
}

func (a *assembler) addJumpToPad(pad uint64, to label) {
	a.landings = append(a.landings, landing{pad, int32(len(a.items))})
	s := span(origin.Inserted, pad)
	var first isa.Inst
	if first.Decode(a.program.Arch, a.program.Image.From(pad)) && first.IsBranchMarker() {
		a.add(s, amd64.AppendBranchMarker(a.bytes))
	}
	a.items = append(a.items, item{kind: jump, span: s, to: to, away: reference{uint32(pad), oldEntry}})
}

// origins returns the old bytes whose table entries an item takes over.
func (it *item) origins() (start, end uint64) {
	start = it.span.Described()
	if it.span.Kind == origin.Copied {
		return start, start + uint64(it.size)
	}
	return start, start + uint64(max(it.oldLen, 1))
}
