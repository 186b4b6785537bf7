package gotables

import (
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/object/origin"
)

// onAArch64 returns a module with equal functions of ten instructions at 0x1000 and 0x2000. Its rows count in
// instructions. The function has two restartable sequences in a row, and ends in an inlined call whose mark is on
// line 11.
func onAArch64() *Module {
	m, f := moduleOf(map[Table]Rows{
		FrameSize:   {{1, 0}, {10, 16}},
		File:        {{10, 0}},
		Line:        {{1, 10}, {2, 11}, {8, 12}, {10, 30}},
		UnsafePoint: {{2, None}, {4, -3}, {7, -4}, {10, None}},
		InlineIndex: {{8, None}, {10, 0}},
	}, 4)
	m.arch = arm64.Arch()
	m.Funcs = []Func{{Entry: 0x1000, End: 0x1028, Record: f.Record}, {Entry: 0x2000, End: 0x2028, Record: f.Record}}
	return m
}

// piece is a span of new code. Its origin counts in instructions from 0x1000.
type piece struct {
	kind  origin.Kind
	old   uint32
	words []arm64.Word
}

func work(n int) []arm64.Word { return slices.Repeat([]arm64.Word{arm64.AddImm(0, 0, 1)}, n) }

func describePieces(t *testing.T, pieces ...piece) []*Fragment {
	t.Helper()
	var code []byte
	var spans []origin.Span
	for _, p := range pieces {
		spans = append(spans, origin.Span{New: uint32(len(code)), Old: 0x1000 + arm64.Len*p.old, Kind: p.kind})
		code = arm64.Append(code, p.words...)
	}
	runs, err := onAArch64().NewDescriber().DescribeRuns(code, spans)
	if err != nil {
		t.Fatal(err)
	}
	return runs
}

// preemption has a dot for each instruction before which the goroutine may be preempted, and an x for the others.
func (f *Fragment) preemption() (marks string) {
	for i := range (f.Lead + f.Size) / arm64.Len {
		marks += map[int32]string{None: ".", Unsafe: "x"}[f.rows(UnsafePoint).At(i)]
	}
	return marks
}

func TestWhereACopyMayBePreempted(t *testing.T) {
	t.Parallel()
	const x18, x27 = arm64.X18, arm64.X27
	counter := []arm64.Word{
		arm64.Adrp(x18), arm64.AddImm(x18, x18, 8),
		arm64.Load64.At(x27, x18, 0), arm64.AddImm(x27, x27, 1), arm64.Store64.At(x27, x18, 0),
	}
	jump := func(from, to uint64) arm64.Word { return arm64.Jump.Aimed(isa.Branch26, arm64.Len*from, arm64.Len*to) }
	entry := piece{origin.Copied, 0, work(1)}
	for name, test := range map[string]struct {
		pieces []piece
		want   string
	}{
		"restartable sequences": {[]piece{{origin.Copied, 0, work(8)}}, "...x.xx."},
		"a sequence twice": {
			[]piece{entry, {origin.Copied, 2, work(2)}, {origin.Copied, 2, work(2)}}, "..x.x",
		},
		"padding before and inside a sequence": {
			[]piece{
				entry, {origin.Inserted, 2, []arm64.Word{arm64.Nop}}, {origin.Copied, 2, work(1)},
				{origin.Inserted, 3, []arm64.Word{arm64.Nop}}, {origin.Copied, 3, work(1)},
			}, "...xx",
		},
		"a recoded start of a sequence": {
			[]piece{entry, {origin.Recoded, 2, []arm64.Word{arm64.Adrp(x27), arm64.Nop}}, {origin.Copied, 3, work(1)}},
			"..xx",
		},
		"a loop of only a counter": {
			[]piece{entry, {origin.Inserted, 1, counter}, {origin.Inserted, 1, append(counter, jump(11, 6))}},
			"..xxxx.xxxx.",
		},
		"a register that a jump carries": {
			[]piece{
				entry, {origin.Inserted, 1, []arm64.Word{arm64.Adrp(x18), jump(2, 4)}}, {origin.Copied, 1, work(1)},
				{origin.Inserted, 1, []arm64.Word{arm64.Load64.At(x27, x18, 0), jump(5, 3)}},
			}, "..x.x.",
		},
	} {
		if got := describePieces(t, test.pieces...)[0].preemption(); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestOnlyKnownUnsafePointsAreCarriedOver(t *testing.T) {
	t.Parallel()
	const restartAtEntry = -5
	onX86, _ := moduleOf(nil)
	if m := onAArch64(); !m.KnowsPreemption(Rows{{4, -3}, {8, -4}}) || m.KnowsPreemption(Rows{{4, restartAtEntry}}) {
		t.Error("AArch64 has restartable sequences, and no restart at the entry")
	}
	if onX86.KnowsPreemption(Rows{{4, -3}}) {
		t.Error("x86-64 has no restartable sequences")
	}
}

func TestRunHasItsMarkInAWholeNop(t *testing.T) {
	t.Parallel()
	const second = 0x1000 / arm64.Len
	outer := piece{origin.Copied, 0, work(1)}
	closing := piece{origin.ClosesFrame, second + 8, []arm64.Word{arm64.Nop}}
	inlined := piece{origin.Copied, second + 9, work(1)}
	bare := describePieces(t, outer, closing, inlined, outer)[1]
	if want := (Shortage{Marks: 1}); bare.Shortage != want || onAArch64().PaddingFor(1) != arm64.Len {
		t.Errorf("the shortage is %+v, want %+v and one NOP for it", bare.Shortage, want)
	}
	run := describePieces(t, outer, closing, piece{origin.Inserted, second + 9, closing.words}, inlined, outer)[1]
	if got, want := run.rows(Line), (Rows{{1, 30}, {2, 11}, {3, 30}}); !slices.Equal(got, want) {
		t.Errorf("the lines are %v, want %v", got, want)
	}
	if field(run.tree, 8) != arm64.Len || run.Shortage != (Shortage{}) || run.preemption() != "xx." {
		t.Errorf("the tree is %v, the shortage %+v and preemption %s", run.tree, run.Shortage, run.preemption())
	}
}
