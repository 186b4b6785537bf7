package estimate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/internal/profile/match/locate"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

// zeroFlag is x86's.
const zeroFlag = 0x40

// triangle returns a function whose labels start with its name. Its arm is too short to draw samples.
func triangle(name string) string {
	return strings.ReplaceAll(`
function @
	mov (%rdi), %eax
@Compare:
	cmp %esi, %eax
@Between:
	mov %edx, %eax
	je @Join
@Arm:
	inc %eax
@Join:
	ret
end @
`, "@", name)
}

func addStates(observed *locate.Observations, addr uint64, flags uint32, n uint64) {
	observed.Samples[addr] += n
	observed.States[locate.State{Addr: addr, Flags: flags}] += n
}

func TestFlagsAfterTheComparisonShowWhichWayABranchGoes(t *testing.T) {
	p := sample.Assemble(t, triangle("f"))
	for flags, share := range map[uint32][2]float64{0: {0.8, 1}, zeroFlag: {0, 0.1}} {
		observed := locate.NewObservations()
		addStates(observed, p.Addr("fBetween"), flags, 20)
		addStates(observed, p.Addr("fCompare"), flags^zeroFlag, 100) // these flags are about to be replaced
		r := estimatedFrom(t, p, freq.Conservative, observed)
		r.wantRatio("fArm", "f", share[0], share[1])
	}
}

func TestABranchLeansAsThoseThatLookLikeItDo(t *testing.T) {
	const others = 8
	source := triangle("f")
	for i := range others {
		source += triangle(fmt.Sprint("other", i))
	}
	p := sample.Assemble(t, source)
	for flags, share := range map[uint32][2]float64{0: {0.7, 1}, zeroFlag: {0, 0.3}} {
		observed := locate.NewObservations()
		observed.Samples[p.Addr("fCompare")] = 2
		for i := range others {
			addStates(observed, p.Addr(fmt.Sprint("other", i, "Between")), flags, 5)
		}
		estimatedFrom(t, p, freq.Conservative, observed).wantRatio("fArm", "f", share[0], share[1])
	}
}

// perf has no flags of AArch64 to give, but has x9 under the number that the flags of x86 have.
func TestAArch64BranchesGoByTheirCodeAlone(t *testing.T) {
	share := func(branch string, flags uint32) float64 {
		p := sample.AssembleAArch64(t, `
function f
	`+branch+` join
arm:
	add x0, x0, #1
join:
	ret
end f`)
		observed := locate.NewObservations()
		addStates(observed, p.Addr("f"), flags, 20)
		r := estimatedFrom(t, p, freq.Conservative, observed)
		return r.count("arm") / r.count("f")
	}
	plain := share("cbz x0,", 0)
	if other := share("cbz x0,", 1<<30|zeroFlag); other != plain {
		t.Errorf("other flags change the arm's share from %v to %v", plain, other)
	}
	if bySign, byFlag := share("tbnz x0, #63,", 0), share("b.mi", 0); bySign != byFlag || bySign <= plain {
		t.Errorf("the arm that a negative number skips has %v and %v, beside the usual %v", bySign, byFlag, plain)
	}
}
