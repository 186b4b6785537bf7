package launch

import (
	"fmt"
	"testing"
)

func TestTailKeepsTheLastLine(t *testing.T) {
	for want, writes := range map[string][]string{
		"":           {" \n"},
		"second":     {"first\nsec", "ond\n\n"},
		"0123456789": {"a long line ends in ", "01234", "56789"},
	} {
		tail := NewTail(10)
		for _, text := range writes {
			_, _ = fmt.Fprint(tail, text)
		}
		if got := tail.LastLine(); got != want {
			t.Errorf("after %q the last line is %q, want %q", writes, got, want)
		}
	}
}
