package bolt

import (
	"strings"
	"testing"
)

func TestDenseYAMLIsRefusedBeforeItIsParsed(t *testing.T) {
	text := "functions:\n  - blocks: [\n" + strings.Repeat(strings.Repeat("{},", 999)+"\n", maxValues/1000) + "]\n"
	_, err := eachPiece(strings.NewReader(text), func(piece) error {
		t.Error("the piece was passed on")
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "2 million values") {
		t.Errorf("got %v", err)
	}
}
