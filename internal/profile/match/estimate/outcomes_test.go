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
