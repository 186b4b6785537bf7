package fit

import (
	"math/rand/v2"
	"testing"
)

func TestEachPairOfNodesHasOneLink(t *testing.T) {
	const nodes = 40 // enough for all to become hubs
	random, m := rand.New(rand.NewPCG(1, 2)), newMesh(nodes)
	owners := map[int32][2]int32{}
	for range 20 * nodes * nodes {
		from, to := random.Int32N(nodes), random.Int32N(nodes)
		if from == to {
			continue
		}
		slot := m.slot(from, to)
		if owner, taken := owners[slot]; taken && owner != [2]int32{from, to} || m.slot(to, from) != slot^1 {
			t.Fatalf("slot %d, from %d to %d, is also that of %v or has another way back", slot, from, to, owner)
		}
		owners[slot] = [2]int32{from, to}
	}
	if len(owners) != nodes*(nodes-1) {
		t.Errorf("got %d slots, want %d", len(owners), nodes*(nodes-1))
	}
}
