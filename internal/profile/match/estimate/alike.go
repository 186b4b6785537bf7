package estimate

import (
	"math/bits"

	"github.com/temper-opt/temper/internal/base/portable"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/lift"
)

// Inlining and macros repeat the same test in many places, and it mostly goes the same way in all of them. So the
// branches whose outcomes were seen give priors to those that look like them.

// recentCode holds the last instructions before a branch, the latest first, without those that come and go with the
// allocation of registers.
type recentCode [4]uint64

// add takes a branch only if that tests a register, and so is its own comparison.
func (r *recentCode) add(arch *isa.Arch, in *decode.Inst, signature isa.Signature) {
	testsRegister := in.Flow == isa.Branch && arch.AsFlags(in.Cond) != in.Cond
	if !signature.Incidental && (!in.Flow.IsDirectBranch() || testsRegister) {
		copy(r[1:], r[:])
		r[0] = signature.Operand
	}
}

// keys returns hashes of what a branch tests, together with the last one, two and four instructions before it.
func (r *recentCode) keys(cond isa.Cond) [3]uint64 {
	var hashes recentCode
	hash := uint64(min(cond, cond.Opposite()))
	for i, operand := range r {
		hash = (bits.RotateLeft64(hash+1, 29) ^ operand) * 0x9e3779b97f4a7c15
		hashes[i] = hash
	}
	return [3]uint64{hashes[0], hashes[1], hashes[3]}
}

// A leaning is a weighted sum of how far some branches lean towards the even one of their two conditions, each from
// -1/2 to 1/2.
type leaning struct{ sum, weight float64 }

// leaningOf gives a branch a weight of at most 1, so that a hot one does not outvote all the others.
func leaningOf(b *branchEvidence, cond isa.Cond) leaning {
	seen := b.fallen + b.taken
	return leaning{sum: sideOf(cond) * (b.taken - float64(seen/2)) / (seen + 1), weight: seen / (seen + 1)}
}

// sideOf returns 1 for the even one of two opposite conditions, and -1 for the other.
func sideOf(cond isa.Cond) float64 { return 1 - float64(2*float64(cond&1)) }

// leanings holds those of the program's branches, by key.
type leanings map[uint64]leaning

// learn adds the branches of a function.
func (l leanings) learn(arch *isa.Arch, g *lift.Graph, branches []branchEvidence) {
	for i := range branches {
		cond := arch.AsFlags(g.Blocks[i].Cond)
		own := leaningOf(&branches[i], cond)
		if own.weight == 0 {
			continue
		}
		for _, key := range branches[i].recent.keys(cond) {
			l[key] = leaning{sum: l[key].sum + own.sum, weight: l[key].weight + own.weight}
		}
	}
}

// takenOdds returns by how much the branches like it make one likelier to be taken.
func (l leanings) takenOdds(b *branchEvidence, cond isa.Cond) float64 {
	const (
		logOddsPerLeaning = 2.7
		neutralWeight     = 1 // of a branch that leans neither way, so that little evidence has little effect
	)
	own, lean := leaningOf(b, cond), 0.0
	for _, key := range b.recent.keys(cond) {
		lean += (l[key].sum - own.sum) / (l[key].weight - own.weight + neutralWeight)
	}
	return portable.Exp(logOddsPerLeaning * sideOf(cond) * lean)
}
