package e2e

import (
	"fmt"
	"testing"
)

// A processor that loses or repeats a record makes a straight run appear that the code cannot make.
func TestImpossibleRunsAreDropped(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "clang-22 -O0 nopie")
	_, collatz := p.lookUp(t, "collatz")
	_, tree := p.lookUp(t, "tree")
	entered := fmt.Sprintf("B %x %x 5 0\n", tree.Value, collatz.Value)
	graphOf := func(text string) string { return fmt.Sprint(graphsOf(t, p, fileOf(t, []byte(text)))["collatz"]) }
	want, ret := graphOf(entered), collatz.Value+collatz.Size-1
	for what, end := range map[string]uint64{"over a jump": ret, "into another function": tree.Value} {
		if got := graphOf(entered + fmt.Sprintf("F %x %x 5\n", collatz.Value, end)); got != want {
			t.Errorf("a run %s gives %s, want %s", what, got, want)
		}
	}
}
