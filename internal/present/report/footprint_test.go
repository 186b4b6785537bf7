package report

import (
	"slices"
	"testing"
)

// Two functions share the first line, the second runs on into the next, and a third is a page away.
func threeFunctions() *footprint {
	return newFootprint([]extent{{0x2000, 4, 2, 1}, {0x1000, 16, 0, 50}, {0x1010, 56, 1, 3.5}})
}

func TestUnitsThatHoldAShare(t *testing.T) {
	shares := []float64{0, 0.9, 0.99, 0.999} // the lines have 968, 28 and 4 of 1000
	for unit, want := range map[uint32][]int{lineSize: {0, 1, 2, 3, 3}, pageSize: {0, 1, 1, 2, 2}} {
		if got := threeFunctions().unitsFor(shares, unit); !slices.Equal(got, want) {
			t.Errorf("units of %d bytes: got %v, want %v", unit, got, want)
		}
	}
}

func TestFunctionsShareALine(t *testing.T) {
	if got, want := threeFunctions().bytesByFunction(3), []float64{16, 48 + 64, 64}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCellsNameTheirHottestFunction(t *testing.T) {
	regions := []region{{Start: 0x1000, End: 0x2000}}
	threeFunctions().fill(regions, lineSize)
	if want := []cell{{0x1000, 0.968, 0}, {0x1040, 0.028, 1}}; !slices.Equal(regions[0].Cells, want) {
		t.Errorf("got %v, want %v", regions[0].Cells, want)
	}
}
