package wire

import (
	"bytes"
	"errors"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/temper-opt/temper/internal/object/elfimage/elftest"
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

func TestLargeFramesAreRefusedInLittleMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it expands a frame up to the limit")
	}
	frame, err := AppendCompressed(nil, make([]byte, 8*slack))
	if err != nil {
		t.Fatal(err)
	}
	// Each frame brings padding, and a little more makes the ratio good for any number of them.
	const padding = slack / maxRatio
	frame = append(AppendFixed(AppendFixed(frame, skippableFrame, 4), padding, 4), make([]byte, padding)...)
	allowed, oversized := bytes.Repeat(frame, 20), bytes.Repeat(frame, maxExpanded/(8*slack)+1)
	if data, err := Expand(allowed); err != nil || len(data) != 20*8*slack {
		t.Errorf("got %d bytes, %v", len(data), err)
	}
	elftest.Within(t, 200*slack, func() {
		if _, err := ExpandAll(allowed, oversized); !errors.Is(err, ErrTooLarge) {
			t.Errorf("got %v", err)
		}
	})
}
