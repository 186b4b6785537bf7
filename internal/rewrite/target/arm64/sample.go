package arm64

import (
	"github.com/temper-opt/temper/internal/isa"
	a64 "github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// CountDown takes a step from the site's countdown.
func (t Target) CountDown(code *target.Code, free isa.Regs) isa.Cond {
	p := pairFrom(free)
	p.save(code)
	t.SetAddress(code, p.address)
	p.take(code, a64.Load16, a64.Store16, shortStep(counts.CountdownStep))
	p.restore(code)
	return a64.Below
}

// shortStep returns the step for a countdown of 16 bits, which one instruction can take. Both steps come out odd, so
// that the samples fall on every call of a cycle alike.
func shortStep(step uint32) uint32 { return step >> 16 }

// voter has the registers of a sampler.
type voter struct {
	target, slot, votes isa.Reg
	saves               bool
}

// voterFor counts the link register as free before a call, which is about to replace it.
func voterFor(s target.Sample) voter {
	const x14, x15 = 14, 15
	call := s.Call.Operation()
	if p := pairFrom(s.Free); !p.isBorrowed && call.Op == isa.CallReg && call.Src != a64.LR {
		return voter{target: p.address, slot: p.value, votes: a64.LR}
	}
	// The slot's register is written before the call's is read.
	if call.Src == x14 {
		return voter{target: a64.X16, slot: x15, votes: a64.X17, saves: true}
	}
	return voter{target: a64.X16, slot: x14, votes: a64.X17, saves: true}
}

func savedByVoter() [2]pair { return [2]pair{pairFrom(0), {address: 14, value: 15, isBorrowed: true}} }

// LoadTarget only saves registers, if too few are free. The target is in one already.
func (Target) LoadTarget(code *target.Code, s target.Sample) {
	if voterFor(s).saves {
		savedByVoter()[0].save(code)
		savedByVoter()[1].save(code)
	}
}

// RemoveLoadBias needs no add, since the address zero starts a page.
func (Target) RemoveLoadBias(code *target.Code, s target.Sample) {
	v := voterFor(s)
	addWith(target.Page21, code, a64.Adrp(v.slot), a64.Subtract.Of(v.target, s.Call.Operation().Src, v.slot))
}

// Vote rounds the limit up to what one instruction can load. Readers ignore the few more targets that this admits.
func (t Target) Vote(code *target.Code, s target.Sample) {
	v, shift := voterFor(s), 32-s.TableBits
	findIndex, ballot := v.findIndex(s.Site<<shift, shift), v.ballot(s.Votes())
	const addressLen = 2

	add(code, a64.SetHigh(v.slot, uint16((s.Limit-1)>>16+1)), a64.Compare(v.target, v.slot))
	add(code, skipIf(a64.NotBelow, len(findIndex)+addressLen+len(ballot)))
	add(code, findIndex...)
	t.SetAddress(code, v.slot)
	add(code, ballot...)
	if v.saves {
		savedByVoter()[1].restore(code)
		savedByVoter()[0].restore(code)
	}
}

// findIndex leaves the index of the target's slot in the register of the votes.
func (v voter) findIndex(addend uint32, shift uint8) []a64.Word {
	words := append(setWord(v.votes, counts.HashFactor), setWord(v.slot, addend)...)
	return append(words,
		a64.MultiplyAdd(v.votes, v.votes, v.target, v.slot),
		a64.Extract(v.votes, v.votes, shift, 32-shift),
	)
}

func setWord(r isa.Reg, value uint32) []a64.Word {
	if uint16(value) == 0 {
		return []a64.Word{a64.SetHigh(r, uint16(value>>16))}
	}
	return a64.SetConstant(r, int64(value))
}

// ballot votes in the slot that findIndex has found, given the table's address.
func (v voter) ballot(votes uint32) []a64.Word {
	const holderAt = 4
	return []a64.Word{
		a64.AddIndex(v.slot, isa.Memory{Base: v.slot, Index: v.votes, Scale: counts.CounterSize}),
		a64.Load32.At(v.votes, v.slot, holderAt),
		a64.Compare(v.votes, v.target),
		a64.Load32.At(v.votes, v.slot, 0),
		skipIf(a64.Equal, 4), // to the addition
		a64.Lower32(v.votes, votes),
		skipIf(a64.NotBelow, 4), // to the last store
		a64.Store32.At(v.target, v.slot, holderAt),
		a64.SetHigh(v.votes, 0),
		a64.Raise32(v.votes, votes),
		skipIf(a64.NotBelow, 1), // the votes have overflowed
		a64.Store32.At(v.votes, v.slot, 0),
	}
}

// skipIf returns a branch over the next n instructions.
func skipIf(c isa.Cond, n int) a64.Word {
	return a64.Branch(c).Aimed(isa.Cond19, 0, uint64(n+1)*a64.Len)
}
