package wire

import (
	"bytes"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/temper-opt/temper/internal/elfimage/elftest"
)

func TestExpansionIsInProportion(t *testing.T) {
	zeros := make([]byte, 32*slack)
	var unsized bytes.Buffer
	encoder, err := zstd.NewWriter(&unsized, zstd.WithWindowSize(slack/2))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := encoder.Write(zeros); err != nil || encoder.Close() != nil {
		t.Fatal("cannot compress")
	}
	for _, frame := range [][]byte{unsized.Bytes(), encoder.EncodeAll(zeros, nil)} {
		elftest.Within(t, 16*slack, func() {
			if _, err := Expand(frame); err == nil {
				t.Errorf("%d bytes expand to %d", len(frame), len(zeros))
			}
		})
	}
}

func TestWhatIsWrittenExpandsHoweverWellItCompresses(t *testing.T) {
	for _, size := range []int{0, 1, slack - 1, slack + 1, 3*slack + 77, 9 * slack} {
		frame, err := AppendCompressed(nil, make([]byte, size))
		if err != nil {
			t.Fatal(err)
		}
		if data, err := Expand(frame); err != nil || len(data) != size {
			t.Errorf("%d bytes come back as %d, %v", size, len(data), err)
		}
	}
}
