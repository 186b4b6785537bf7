package locate

import (
	"fmt"
	"testing"

	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

const fixedLengthSource = `
function caller
	stp x29, x30, [sp, #-16]!
	.rept 4
	bl callee
	add x0, x0, #1
	.endr
	ldp x29, x30, [sp], #16
	ret
end caller
function callee
	add x0, x0, #1
	cbz x0, taken
	add x0, x0, #2
	add x0, x0, #3
taken:
	ret
end callee
veneer:
	b callee
afterVeneer:
	udf #0
`

func assembleFixedLength(t *testing.T) *sample.Program {
	return sample.AssembleAArch64(t, fixedLengthSource, "-no-pie", fmt.Sprintf("-Wl,--build-id=0x%x", ownID))
}

func TestWitnessesTellBuildsApart(t *testing.T) {
	p := assembleFixedLength(t)
	calls := func(shift uint64, add func(m *profile.Module, call profile.Place)) *profile.Recording {
		m := profile.NewModule(ownPath, nil, profile.FileOffsets)
		m.Samples[offsetOf(p.Addr("callee"))] = 1
		for i := range uint64(4) {
			add(m, offsetOf(p.Addr("caller")+4+8*i+shift))
		}
		return recordingOf(m)
	}
	asCaller := func(m *profile.Module, call profile.Place) { m.Callers[call+3] = 1 }
	asBranch := func(m *profile.Module, call profile.Place) {
		m.Branches[profile.Pair{From: call, To: offsetOf(p.Addr("callee"))}] = 1
	}
	asSample := func(m *profile.Module, call profile.Place) { m.Samples[call] = 1 }
	for name, c := range map[string]struct {
		recording *profile.Recording
		opts      Options
		want      Doubt // Absent if it is found
	}{
		"callers":                   {calls(0, asCaller), Options{}, Absent},
		"branches":                  {calls(0, asBranch), Options{}, Absent},
		"another build's callers":   {calls(4, asCaller), Options{}, OtherCode},
		"another build's branches":  {calls(4, asBranch), Options{IgnoreBuildID: true}, OtherCode},
		"a few samples":             {calls(0, asSample), Options{}, Unwitnessed},
		"a few samples vouched for": {calls(0, asSample), Options{IgnoreBuildID: true}, Absent},
	} {
		l := newLocator(t, p, c.opts)
		isFound := len(l.Find(c.recording).Samples) > 0
		if doubt, _ := l.Explain(c.recording); isFound != (c.want == Absent) || !isFound && doubt != c.want {
			t.Errorf("%s: found is %v and the doubt is %d, want the doubt %d", name, isFound, doubt, c.want)
		}
	}
}

func TestANamedFunctionMustHaveItsBranches(t *testing.T) {
	p := assembleFixedLength(t)
	for from, wantDropped := range map[uint32]uint64{4: 0, 8: 7} {
		m := profile.NewModule("", nil, profile.Symbols)
		m.Symbols = []string{"callee/1"}
		m.Branches[profile.Pair{From: profile.InSymbol(0, from), To: profile.InSymbol(0, 16)}] = 7
		if got := newLocator(t, p, Options{}).Find(recordingOf(m)).Dropped; got != wantDropped {
			t.Errorf("with a branch from offset %d, %d were dropped, want %d", from, got, wantDropped)
		}
	}
}

func TestAVeneerIsNoBranchOfItsOwn(t *testing.T) {
	p := assembleFixedLength(t)
	call, callee, veneer := p.Addr("caller")+4, p.Addr("callee"), p.Addr("veneer")
	origins := &origin.Map{Spans: []origin.Span{
		{New: uint32(veneer), Old: uint32(callee), Kind: origin.Veneer},
		{New: uint32(p.Addr("afterVeneer")), Kind: origin.Gap},
	}}
	observed := NewObservations()
	observed.Samples[veneer] = 1
	observed.Branches = map[Pair]uint64{{call, veneer}: 5, {veneer, callee}: 5}
	observed.Runs[Pair{veneer, veneer}] = 5
	old := newBackMapper(p.Program, &variant{p.Image, origins}).mapBack(observed)
	wantCounts(t, "samples", old.Samples, map[uint64]uint64{callee: 1})
	wantCounts(t, "branches", old.Branches, map[Pair]uint64{{call, callee}: 5})
	wantCounts(t, "runs", old.Runs, nil)
}
