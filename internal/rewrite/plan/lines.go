package plan

// This file says which copies are fitted to cache lines, and gives package emit the weights for that.

// LineSize is that of a cache line.
const LineSize = 64

// PaddingPrice returns how many crossings from one line to the next a byte of padding must save.
// Unlike a byte of repeated code, it takes no room in the processor's predictors or among its decoded instructions.
func (p *Plan) PaddingPrice() float64 { return p.ByteWorth / 5 }

// paysToFit reports whether a copy is likely to save more crossings than the padding before it costs.
func paysToFit(p *Plan) bool {
	const (
		avoidable = 0.3 // of the crossings
		leadBytes = 24  // on average, beyond what aligns any copy
	)
	fetched := 0.0
	for _, b := range p.Hot {
		fetched += float64(float64(p.Counts.Blocks[b].Value) * float64(p.Graph.Blocks[b].Size))
	}
	return avoidable*fetched/LineSize > leadBytes*p.PaddingPrice()
}

// weighPieces says how often the hot pieces run, and allows a gap before those that are mostly jumped to.
func (s *Scheduler) weighPieces() {
	const runsPerFall = 3
	if !s.FitsLines {
		return
	}
	pieces := s.Pieces[HotArea]
	for i := range pieces {
		p := &pieces[i]
		p.Runs = float32(s.runsOf(p))
		if p.Onward != NoEdge {
			p.GoesOn = float32(p.share * s.weight(p.Onward))
		}
		if i == 0 {
			continue
		}
		previous := &pieces[i-1]
		if !previous.NeedsJump {
			p.FallsIn = previous.GoesOn
		}
		isJumpedTo := s.isFirstOfBlock(*p) && !s.IsStub(previous.Label) && runsPerFall*p.FallsIn <= p.Runs
		p.MayFollowGap = isJumpedTo && s.mayPadBefore(int32(p.Label))
	}
}

func (s *Scheduler) runsOf(p *Piece) float64 {
	if s.IsStub(p.Label) {
		return s.weight(p.Onward)
	}
	return p.share * float64(s.Counts.Blocks[p.Label].Value)
}
