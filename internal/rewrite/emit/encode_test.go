package emit

import (
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/object/origin"
)

func TestJumpThatFollowsItsRepeatHasItsOwnSpan(t *testing.T) {
	var a Assembler
	var f Fragment
	want := []origin.Span{{New: 0, Old: 0x1000, Kind: origin.Recoded}, {New: 5, Old: 0x1000, Kind: origin.Recoded}}
	for _, s := range want {
		a.addSpan(&f, &item{kind: branch, span: s, oldLen: 2, size: 5})
	}
	if !slices.Equal(f.Spans, want) {
		t.Errorf("the spans are %+v, want %+v", f.Spans, want)
	}
}
