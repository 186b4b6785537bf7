package plan

import (
	"math"
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
)

// callPolicy chooses among the calls that may be inlined or promoted.
type callPolicy interface {
	// These three rule out, at little cost, the functions, the callees and the blocks' calls that cannot pay.
	considers(f *function) bool
	considersCallee(f *function) bool
	considersCall(in *instance, block int32) bool

	// blockChoices returns the ways to choose a function's blocks for inlining. The first that is possible is taken.
	blockChoices(f *function) []func(block int32) bool
	// indirectCallBytes returns what a shape's indirect calls add to its size.
	indirectCallBytes(f *function, s *shape) float64
	// wantsTail reports whether a shape should go on into another, to which a share of its calls lead.
	wantsTail(share float64, s, tail *shape) bool

	// worth ranks an offer, and is positive if it should be inlined now. spend is told when it has been.
	worth(x callOffer) float64
	spend(x callOffer)

	// usualTargets returns what an indirect call should test for, in that order, given its known targets.
	usualTargets(in *instance, call lift.Call, known []*arm) []*arm
}

// profitPolicy chooses what saves the most jumps for each byte that it adds to the frequent code.
type profitPolicy struct {
	// byteWorth is how many saved jumps make up for a byte.
	byteWorth float64
	// room is how many bytes may yet be added to the file.
	room float64
	// hotRoom is how many may yet be added to the code that runs.
	hotRoom float64
}

// What is inlined.
const (
	savedJumps      = 1.5  // a call and a return, less the work of making the frame
	minBlockShare   = 0.02 // of the calls, that a block must run in
	minTailShare    = 0.2  // of the calls, that must end in a tail call for its target to be inlined too
	maxInlinedBytes = 600
	maxInlineDepth  = 4
	// Each indirect call that is repeated takes entries of its own in the processor's smallest predictor.
	indirectBytes = 64
	// fileByteShare is what a byte that only makes the file longer counts, against one more in the caches.
	fileByteShare = 0.25
	maxAddedBytes = 320 << 10
	// Where density is favored, the code that runs grows by this share, or in a small program by so many bytes.
	denseGrowth    = 1.0 / 32
	leastDenseRoom = 1 << 10
)

// What is promoted.
const (
	minTargetShare = 0.4 // of the calls that the tests before it have left
	maxTests       = 2
	testBytes      = 32
)

// minEvidence is how often a call must have run for its callee's counts to say what is usual.
const minEvidence = 100

func newProfitPolicy(arch *isa.Arch, ran []Plan) *profitPolicy {
	p := &profitPolicy{byteWorth: countExecuted(ran) * byteShare, room: maxAddedBytes, hotRoom: math.Inf(1)}
	if arch.FavorsDensity {
		p.hotRoom = max(denseGrowth*countHotBytes(ran), leastDenseRoom)
	}
	return p
}

// isFrequent reports whether a call that runs so often could pay for the fewest bytes.
func (p *profitPolicy) isFrequent(count float64) bool {
	return count >= minEvidence && count*savedJumps > p.byteWorth*frameBytes
}

func (p *profitPolicy) considers(f *function) bool {
	if f.Counts == nil || f.Counts.Basis == profile.Guessed {
		return false
	}
	return slices.ContainsFunc(f.Counts.Blocks, func(c cfg.Count) bool { return p.isFrequent(float64(c.Value)) })
}

// considersCallee asks for frequent calls, most of which run no more code than may be inlined.
func (p *profitPolicy) considersCallee(f *function) bool {
	usualBytes := 0.0
	for block := range int32(len(f.Graph.Blocks)) {
		if 2*f.blockCount(block) > f.calls {
			usualBytes += float64(f.Graph.Blocks[block].Size)
		}
	}
	return p.isFrequent(f.calls) && usualBytes <= f.maxInlinedBytes()
}

func (p *profitPolicy) considersCall(in *instance, block int32) bool {
	return p.isFrequent(in.scale() * in.blockCount(block))
}

func (p *profitPolicy) blockChoices(f *function) []func(int32) bool {
	leastShare := minBlockShare
	if !f.hasThunks { // an exit that unbalances the returns must be as much rarer as it is dearer
		leastShare *= float64(thunkExitJumps) / unbalancedJumps
	}
	isUsual := func(block int32) bool {
		b := &f.Graph.Blocks[block]
		onlyReturns := b.Ending == lift.Leaves && !b.MayStop && b.Size <= exitBytes
		return onlyReturns || f.perCall(f.blockCount(block)) >= leastShare
	}
	return []func(int32) bool{isUsual}
}

func (p *profitPolicy) indirectCallBytes(f *function, s *shape) (bytes float64) {
	for _, call := range f.Graph.Calls {
		if s.takes[call.Block] && call.Target == 0 {
			bytes += indirectBytes
		}
	}
	return bytes
}

func (p *profitPolicy) wantsTail(share float64, s, tail *shape) bool {
	return share >= minTailShare && s.size+tail.size <= maxInlinedBytes
}

func (p *profitPolicy) worth(x callOffer) float64 {
	s, count := x.callee.shape, x.count()
	if s.size > x.callee.maxInlinedBytes() || len(x.in.returnsTo) >= maxInlineDepth || x.callee.fileBytes() > p.room {
		return 0
	}
	if x.hotBytes() > p.hotRoom {
		return 0
	}
	// As far as this call is the callee's only one, the callee's own copy goes out of use.
	moved := min(1, x.callee.perCall(count))
	bytes := frameBytes + float64(s.size*(1-moved)) + float64(fileByteShare*x.callee.fileBytes())
	return count*(savedJumps-s.exitCost)/bytes - p.byteWorth
}

func (p *profitPolicy) spend(x callOffer) {
	p.room -= x.callee.fileBytes()
	p.hotRoom -= x.hotBytes()
}

// hotBytes returns how much more code runs if a call is inlined. Any other call keeps the callee's own copy in use.
func (x callOffer) hotBytes() float64 {
	if x.count() >= x.callee.calls {
		return frameBytes
	}
	return x.callee.shape.size
}

// maxInlinedBytes returns the limit on a function's shape. That of a Go function has more rare blocks.
func (f *function) maxInlinedBytes() float64 {
	if f.isGo() {
		return 2 * maxInlinedBytes
	}
	return maxInlinedBytes
}

// fileBytes returns about how much a function's shape adds to the file each time that it is inlined.
func (f *function) fileBytes() float64 {
	const goRecordBytes = 400 // two or three records in Go's function table, with their symbols
	size := f.shape.size + f.shape.coldSize
	if f.isGo() {
		return goRecordBytes + size*5/3 // with the runtime's own tables
	}
	return size
}

func (p *profitPolicy) usualTargets(in *instance, call lift.Call, known []*arm) (arms []*arm) {
	left := 1.0
	for _, a := range known[:min(len(known), maxTests)] {
		count := a.share * in.scale() * in.blockCount(call.Block)
		if a.share < minTargetShare*left || count < minEvidence || count <= p.byteWorth*testBytes {
			break
		}
		arms = append(arms, a)
		left -= a.share
	}
	return arms
}
