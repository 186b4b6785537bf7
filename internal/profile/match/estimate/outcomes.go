package estimate

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// A short block that is fallen into often runs in the shadow of its neighbours, and draws no samples however hot it is.
// But a sample that falls between a comparison and its branch shows by the status flags which way the branch goes.

// branchEvidence is what is known of the conditional branch that ends a block.
type branchEvidence struct {
	// fallen and taken count the samples whose flags settle it.
	fallen, taken float64
	// testsConstant says that its flags come from a comparison with a constant other than zero.
	testsConstant bool
	recent        recentCode
}

// flagCount is how many samples at one address had the same flags.
type flagCount struct {
	flags   uint32
	samples uint64
}

// flagsByAddress indexes the states of samples.
func flagsByAddress(states map[locate.State]uint64) map[uint64][]flagCount {
	byAddress := make(map[uint64][]flagCount, len(states))
	for state, n := range states {
		byAddress[state.Addr] = append(byAddress[state.Addr], flagCount{state.Flags, n})
	}
	return byAddress
}

// addSamples counts the samples at an instruction of the block, which were taken before that instruction ran.
func (b *branchEvidence) addSamples(arch *isa.Arch, cond isa.Cond, seen []flagCount) {
	for _, s := range seen {
		if arch.Holds(cond, s.flags) {
			b.taken += float64(s.samples)
		} else {
			b.fallen += float64(s.samples)
		}
	}
}

// pass takes the block's next instruction. The samples so far say nothing if that changes the flags.
func (b *branchEvidence) pass(in *decode.Inst) {
	if in.Flow.IsCall() || in.Flow == isa.System || in.FlagEffects().Writes != 0 {
		b.fallen, b.taken = 0, 0
		b.testsConstant = in.Has(isa.Compares) && in.Constant() != 0
	}
}

// pseudoCounts returns the outcomes as priors of the two edges. Samples favour the slow executions, so even many of
// them are worth only a limited number of true observations.
func (b *branchEvidence) pseudoCounts() (fallen, taken float64) {
	const maxPseudoCount = 15
	weight := maxPseudoCount / (maxPseudoCount + b.fallen + b.taken)
	return weight * b.fallen, weight * b.taken
}
