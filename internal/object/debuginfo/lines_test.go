package debuginfo

import (
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/object/origin"
)

// A reader that skips rows of line 0 must find the same line in a copy as in the original.
func TestMoveWithoutLineStartsWithTheLineBefore(t *testing.T) {
	sequence := []row{
		{addr: 0x100, file: 2, line: 28, column: 5, statement: true},
		{addr: 0x110, file: 2},
		{addr: 0x120, file: 2},
	}
	want := []row{{addr: 0x900, file: 2, line: 28, column: 5}, {addr: 0x900, file: 2}}
	for _, start := range []uint64{0x110, 0x118, 0x120} {
		move := &origin.Move{OldStart: start, OldEnd: start + 5, Body: 0x900, NewStart: 0x900, NewEnd: 0x905}
		if got := rowsOf(move, sequence, start, 0); !slices.Equal(got, want) {
			t.Errorf("the move from %#x has %+v, want %+v", start, got, want)
		}
	}
}
