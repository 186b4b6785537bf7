package locate

import (
	"maps"
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
)

// Where all instructions have one length, another build's addresses start instructions too. But they do not follow this
// code's flow. Its branches start where there is none, its callers are no calls, and its samples run on over jumps and
// returns as if those were not there.

// testimony counts the different addresses that speak for a build, and those that speak against it.
type testimony struct{ agree, disagree int }

// contradicts leaves some slack, since signals and broken frames put other addresses in call chains.
func (t testimony) contradicts() bool { return t.disagree > 1+t.agree/10 }

// A judgement is what one observation says of a build.
type judgement int

const (
	silent judgement = iota
	inFavour
	against
)

func (t *testimony) add(j judgement) {
	switch j {
	case inFavour:
		t.agree++
	case against:
		t.disagree++
	}
}

func (o *Observations) hearWitnesses(p *lift.Program) (t testimony) {
	for branch := range o.Branches {
		t.add(judgeBranch(p, branch))
	}
	for addr := range o.Callers {
		t.add(judgeCaller(p, addr))
	}
	t.agree += samplesFollowingFlow(p, slices.Sorted(maps.Keys(o.Samples)))
	return t
}

// judgeBranch allows for what BOLT's formats list as branches too: the step to the next instruction, and one over a
// pair of jumps.
func judgeBranch(p *lift.Program, branch Pair) judgement {
	if branch.From == Elsewhere || !p.IsInstruction(branch.From) {
		return silent
	}
	in := Decode(p, branch.From)
	next := branch.From + uint64(in.Len)
	switch {
	case in.Flow == isa.IndirectCall, in.Flow == isa.IndirectJump, in.Flow == isa.Return:
		return inFavour
	case in.Flow.Direct() && in.Target(branch.From) == branch.To:
		return inFavour
	case branch.To == Elsewhere, in.Flow == isa.System: // a signal may come anywhere
		return silent
	case in.Flow.Direct() && p.FunctionAt(in.Target(branch.From)) != p.FunctionAt(branch.From):
		return silent // through a veneer, or to a function that has changed
	case in.Flow.Continues() && leadsTo(p, next, branch.To):
		return silent
	case in.Flow.Direct() && leadsTo(p, in.Target(branch.From), branch.To):
		return silent
	}
	return against
}

func leadsTo(p *lift.Program, from, to uint64) bool {
	_, ok := JumpsBetween(p, from, to)
	return ok
}

// judgeCaller takes an address in what should be a call.
func judgeCaller(p *lift.Program, addr uint64) judgement {
	switch call := addr - addr%p.Arch.PCQuantum; {
	case !p.IsInstruction(call):
		return silent
	case IsCall(p, call):
		return inFavour
	}
	return against
}

// samplesFollowingFlow takes sampled addresses in order. It returns their number if they show the code's flow, and
// otherwise zero.
//
// An instruction runs as often as the one before it, unless control cannot pass from that to it. So two samples that
// lie close together seldom have a jump or a return between them. How often they would by chance shows when they are
// all moved a little, as they would be in another build.
func samplesFollowingFlow(p *lift.Program, addrs []uint64) int {
	const (
		leastShift, shifts = 5, 16 // in instructions
		mostOfChance       = 0.5
		leastDeviations    = 3
	)
	shifted := 0
	for i := range uint64(shifts) {
		shift := (leastShift + i) * p.Arch.PCQuantum
		shifted += countBreaks(p, addrs, shift) + countBreaks(p, addrs, -shift)
	}
	byChance := float64(float64(shifted) / (2 * shifts))
	breaks := float64(countBreaks(p, addrs, 0))
	if byChance == 0 || breaks > mostOfChance*byChance || byChance-breaks < leastDeviations*math.Sqrt(byChance) {
		return 0
	}
	return len(addrs)
}

// countBreaks counts the close neighbours among some addresses between which control cannot pass, once all are shifted.
func countBreaks(p *lift.Program, addrs []uint64, shift uint64) (breaks int) {
	const closest = 4 // in instructions
	for i := 1; i < len(addrs); i++ {
		distance := addrs[i] - addrs[i-1]
		if distance <= closest*p.Arch.PCQuantum && !passes(p, addrs[i-1]+shift, distance) {
			breaks++
		}
	}
	return breaks
}

func passes(p *lift.Program, from, distance uint64) bool {
	code := p.Image.From(from)
	return uint64(len(code)) >= distance && runsThrough(p.Arch, code, distance)
}
