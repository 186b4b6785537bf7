package plan

import (
	"math/rand/v2"

	"github.com/temper-opt/temper/internal/lift"
)

// forcedPolicy inlines and promotes wherever that is possible, to try the rules on as much code as it can.
type forcedPolicy struct {
	seed uint64
	// room is how many bytes may yet be added to the file.
	room float64
	// pointedTo holds the functions that an indirect call might go to.
	pointedTo []uint64
}

// The limits keep the output within a few times the size of the code.
const (
	forcedDepth      = 3
	forcedSpareBytes = 512     // that a function may grow by, besides its own size
	forcedTotalBytes = 8 << 20 // that the whole file may grow by
)

func newForcedPolicy(program *lift.Program, functions []function, seed uint64) *forcedPolicy {
	p := &forcedPolicy{seed: seed, room: forcedTotalBytes}
	for i := range functions {
		if addr := functions[i].Graph.Function.Addr; program.HasFixedCallers(addr) {
			p.pointedTo = append(p.pointedTo, addr)
		}
	}
	return p
}

// draw returns a number that depends only on the seed and an address.
func (p *forcedPolicy) draw(addr uint64) uint64 { return rand.NewPCG(p.seed, addr).Uint64() }

func (p *forcedPolicy) considers(*function) bool                    { return true }
func (p *forcedPolicy) considersCallee(*function) bool              { return true }
func (p *forcedPolicy) considersCall(*instance, int32) bool         { return true }
func (p *forcedPolicy) indirectCallBytes(*function, *shape) float64 { return 0 }

func (p *forcedPolicy) spend(x callOffer) { p.room -= x.callee.fileBytes() }

// blockChoices leaves out some blocks if it can, so that exits are taken too.
func (p *forcedPolicy) blockChoices(f *function) []func(int32) bool {
	most := func(block int32) bool { return block == 0 || p.draw(f.Graph.Blocks[block].Addr)%4 != 0 }
	all := func(int32) bool { return true }
	return []func(int32) bool{most, all}
}

func (p *forcedPolicy) wantsTail(_ float64, s, tail *shape) bool {
	return s.size+tail.size <= forcedSpareBytes
}

func (p *forcedPolicy) worth(x callOffer) float64 {
	host := x.in.host
	room := forcedSpareBytes + host.size - host.root.added
	if len(x.in.returnsTo) >= forcedDepth || x.callee.shape.size > room || p.room <= 0 {
		return 0
	}
	return 1 + float64(p.draw(x.call.Addr)%1024)
}

// usualTargets guesses where there is no profile.
func (p *forcedPolicy) usualTargets(_ *instance, call lift.Call, known []*arm) []*arm {
	const tests = 2
	arms := known
	for i := uint64(0); len(arms) < tests && len(p.pointedTo) > 0; i++ {
		arms = append(arms, &arm{target: p.pointedTo[p.draw(call.Addr+i)%uint64(len(p.pointedTo))]})
	}
	return arms[:min(len(arms), tests)]
}
