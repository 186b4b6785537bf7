package locate

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
)

// TargetTest is what a span of the kind origin.TestsTarget does.
type TargetTest struct {
	Callee uint64 // the old entry of the function that it tests for
	// Equal and Unequal are the new addresses of the work that follows each outcome.
	Equal, Unequal  uint64
	BranchesIfEqual bool
}

// TargetTests reads the tests of the promoted calls in a rewrite of p, by the indexes of their spans.
func TargetTests(p *lift.Program, rewritten *elfimage.Image, origins *origin.Map) map[int]TargetTest {
	m := backMapper{Program: p, Map: origins, rewritten: rewritten}
	tests := map[int]TargetTest{}
	for i, span := range m.Spans {
		if span.Kind == origin.TestsTarget {
			tests[i] = m.readTest(m.Extent(i))
		}
	}
	return tests
}

// readTest relies on the test's first instructions to name the pointer, and on its last to branch.
func (m backMapper) readTest(span origin.Extent) TargetTest {
	start, end := uint64(span.New), uint64(span.End)
	in := m.decodeNew(start)
	pointer := uint64(in.Imm)
	if in.PCRelative() {
		pointer = in.Target(start)
	}
	if in.Ref.Kind == isa.Page21 {
		sum := m.decodeNew(start + uint64(in.Len))
		pointer += uint64(sum.Operation().Mem.Disp)
	}
	last := start
	for in.Len > 0 && last+uint64(in.Len) < end {
		last += uint64(in.Len)
		in = m.decodeNew(last)
	}
	taken, fallen := m.pastInserted(in.Target(last)), m.pastInserted(end)
	next, _ := m.Lookup(fallen)
	goesOn := next.Kind == origin.TestsTarget || next.Kind == origin.Copied || next.Kind == origin.Recoded
	if goesOn && next.Old == span.Old {
		return TargetTest{Callee: m.entryOf(pointer), Equal: taken, Unequal: fallen, BranchesIfEqual: true}
	}
	return TargetTest{Callee: m.entryOf(pointer), Equal: fallen, Unequal: taken}
}

// findPromoted returns the callee of each promoted call, by the span that follows its test.
func (m backMapper) findPromoted() map[int]uint64 {
	promoted := map[int]uint64{}
	for _, test := range TargetTests(m.Program, m.rewritten, m.Map) {
		promoted[m.Find(test.Equal)] = test.Callee
	}
	return promoted
}

// pastInserted follows inserted jumps and padding from a new address.
func (m backMapper) pastInserted(addr uint64) uint64 {
	for range maxSkipped {
		if span := m.Find(addr); span < 0 || m.Spans[span].Kind != origin.Inserted {
			break
		}
		if in := m.decodeNew(addr); in.Flow == isa.Jump {
			addr = in.Target(addr)
		} else {
			addr += uint64(in.Len)
		}
	}
	return addr
}
