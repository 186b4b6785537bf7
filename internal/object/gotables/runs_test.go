package gotables

import (
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/object/origin"
)

// twoFunctions returns a module with equal functions at 0x1000 and 0x2000. From offset 20 on they are in their second
// inlined call, whose mark is on line 11.
func twoFunctions() *Module {
	m, f := moduleOf(map[Table]Rows{
		FrameSize:   {{2, 0}, {40, 16}},
		File:        {{40, 0}},
		Line:        {{4, 10}, {5, 11}, {20, 12}, {40, 30}},
		InlineIndex: {{20, None}, {40, 1}},
	}, 0, 4)
	m.Funcs = []Func{*f, {Entry: 0x2000, End: 0x2000 + 40, Record: f.Record}}
	return m
}

// describeBetween returns the run for some code of the second function, with a jump of the first on either side.
func describeBetween(t *testing.T, code []byte, s origin.Span) *Fragment {
	t.Helper()
	jump := []byte{0xeb, 0}
	s.New = uint32(len(jump))
	outer := origin.Span{Old: 0x1000, Kind: origin.Inserted}
	after := outer
	after.New = s.New + uint32(len(code))
	code = slices.Concat(jump, code, jump)
	runs, err := twoFunctions().NewDescriber().DescribeRuns(code, []origin.Span{outer, s, after})
	if err != nil || len(runs) != 3 {
		t.Fatalf("got %d runs and the error %v, want 3", len(runs), err)
	}
	return runs[1]
}

func TestRunHasItsMarkInsideAnInstruction(t *testing.T) {
	t.Parallel()
	move := []byte{0xb8, 0, 0, 0, 0}
	run := describeBetween(t, move, origin.Span{Old: 0x2014, Kind: origin.Copied})
	if got, want := run.rows(Line), (Rows{{2, 30}, {4, 11}, {5, 30}}); !slices.Equal(got, want) {
		t.Errorf("the lines are %v, want %v", got, want)
	}
	if got, want := run.rows(InlineIndex), (Rows{{2, 0}, {4, None}, {5, 0}}); !slices.Equal(got, want) {
		t.Errorf("the inline indexes are %v, want %v", got, want)
	}
	if len(run.tree) != inlinedCallSize || field(run.tree, 8) != 2 || run.Shortage != (Shortage{}) {
		t.Errorf("the tree is %v and the shortage %+v, want one call with its mark at 2", run.tree, run.Shortage)
	}
}

func TestRunSaysWhatPaddingItLacks(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		code []byte
		old  uint32
		want Shortage
	}{
		"no room for a mark": {[]byte{0x48, 0x89, 0xc3}, 0x2014, Shortage{Marks: 1}},
		"one byte":           {[]byte{0x5d}, 0x2008, Shortage{AtEnd: true}},
		"a call":             {[]byte{0xe8, 0, 0, 0, 0}, 0x2008, Shortage{AtEnd: true}},
	} {
		got := describeBetween(t, test.code, origin.Span{Old: test.old, Kind: origin.Copied}).Shortage
		if got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestRunThatClosesAFrameStartsLikeItsFunction(t *testing.T) {
	t.Parallel()
	run := describeBetween(t, []byte{0x41, 0x5c}, origin.Span{Old: 0x2008, Kind: origin.ClosesFrame, Depth: 8})
	for table, want := range map[Table]Rows{
		FrameSize:   {{1, 24}, {2, 16}},
		Line:        {{1, 10}, {2, 12}},
		UnsafePoint: {{1, Unsafe}, {2, None}},
	} {
		if got := run.rows(table); !slices.Equal(got, want) {
			t.Errorf("table %d is %v, want %v", table, got, want)
		}
	}
}
