package unwind

import (
	"errors"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/object/elfimage/elftest"
	"github.com/temper-opt/temper/internal/object/origin"
)

// readFor returns the rows of a program for AArch64, and the frames that hold it.
func readFor(t *testing.T, program string) (*Frames, Rows, error) {
	t.Helper()
	img := sampleImage(t, framesWith("\x04\x78\x1e", "\x0c\x1f\x00", program), []byte(sampleLSDA))
	img.Arch = arm64.Arch()
	f, err := Read(img)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := f.Rows(&f.FDEs[0], nil)
	return f, rows, err
}

func TestPieceGetsTheRowsAndCallSitesOfItsOrigins(t *testing.T) {
	const old, at = elftest.FirstAddress, 0x500000
	// After two instructions the frame has 16 bytes, and the return address is in it.
	f, rows, err := readFor(t, "\x42\x0e\x10\x9e\x01")
	if err != nil || len(rows) != 2 || rows[1].Addr != old+8 {
		t.Fatalf("the rows are %+v, %v", rows, err)
	}
	if !f.AtEntry(&rows[0].State) || f.AtEntry(&rows[1].State) {
		t.Errorf("only the first of %+v is as a call leaves it", rows)
	}
	origins := &origin.Map{Spans: []origin.Span{
		{New: at, Old: old + 16, Kind: origin.Recoded},
		{New: at + 8, Old: old, Kind: origin.Inserted, Depth: 32},
		{New: at + 12, Old: old, Kind: origin.Copied},
		{New: at + 24},
	}}
	piece := &Piece{Start: at, End: at + 24, Pads: map[uint64]uint64{old + 0x20: at + 1, old + 0x30: at + 2}}
	d := describer{Frames: f, indexes: map[*FDE]int{}}
	described, err := d.describe(piece, origins)
	if err != nil {
		t.Fatal(err)
	}

	lower := rows[0].State
	lower.CFA.Offset += 32
	want := Rows{{old, rows[1].State}, {old + 8, lower}, {old + 12, rows[0].State}, {old + 20, rows[1].State}}
	if _, got, err := readFor(t, string(described.program)); err != nil || !slices.Equal(got, want) {
		t.Errorf("the rows of the piece are %+v, %v; want %+v", got, err, want)
	}
	wantSites := []CallSite{
		{Start: at, End: at + 8, Pad: at + 2, Action: 3},
		{Start: at + 16, End: at + 21, Pad: at + 1, Action: 1},
	}
	if !slices.Equal(described.lsda.Sites, wantSites) {
		t.Errorf("the call sites are %+v, want %+v", described.lsda.Sites, wantSites)
	}
}

func TestOnlyTheColumnOfThePCTiesRowsToTheirAddress(t *testing.T) {
	for program, want := range map[string]error{
		"\x09\x01\x1e":         nil, // a register's value is in the link register
		"\x09\x01\x20":         ErrReadsPC,
		"\x0f\x02\x8e\x00":     nil, // an expression reads the link register
		"\x0f\x03\x92\x20\x00": ErrReadsPC,
	} {
		if _, _, err := readFor(t, program); !errors.Is(err, want) {
			t.Errorf("% x: got %v, want %v", program, err, want)
		}
	}
}
