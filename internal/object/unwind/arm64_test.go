package unwind

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/object/elfimage/elftest"
	"github.com/temper-opt/temper/internal/object/origin"
)

// signedFrame has a row for each instruction: it signs its return address, saves that and d8, has an epilogue
// in its middle, and goes on after that.
const signedFrame = "\x41\x2d" + "\x41\x0e\x20\x9e\x03" + "\x41\x05\x48\x02" +
	"\x41\x0a\x06\x48\xde\x0e\x00" + "\x41\x2d" + "\x41\x0b"

func TestSigningFollowsRememberedStates(t *testing.T) {
	f, rows, err := readFor(t, signedFrame)
	if err != nil {
		t.Fatal(err)
	}
	var signed []bool
	for _, row := range rows {
		signed = append(signed, row.Signed)
	}
	if want := []bool{false, true, true, true, true, false, true}; !slices.Equal(signed, want) {
		t.Errorf("the rows are signed %v, want %v", signed, want)
	}
	if got, want := rows[6].Rule(72), (Rule{72, Offset, -16}); got != want || rows[4].Rule(72).Kind != Unspecified {
		t.Errorf("d8 has the rules %+v and %+v", rows[4].Rule(72), got)
	}
	if f.AtEntry(&rows[1].State) {
		t.Error("a signed return address is as a call leaves it")
	}
}

func TestEveryRowCanFollowEveryOther(t *testing.T) {
	const old, at = elftest.FirstAddress, 0x500000
	f, rows, err := readFor(t, signedFrame)
	if err != nil {
		t.Fatal(err)
	}
	for _, first := range rows {
		for _, second := range rows {
			origins := &origin.Map{Spans: []origin.Span{
				{New: at, Old: uint32(first.Addr), Kind: origin.Copied},
				{New: at + 4, Old: uint32(second.Addr), Kind: origin.Inserted, Depth: 16},
				{New: at + 8, Old: uint32(second.Addr), Kind: origin.ClosesFrame},
				{New: at + 12},
			}}
			d := describer{Frames: f, indexes: map[*FDE]int{}}
			described, err := d.describe(&Piece{Start: at, End: at + 12}, origins)
			if err != nil {
				t.Fatal(err)
			}
			_, got, err := readFor(t, string(described.program))
			if err != nil {
				t.Fatal(err)
			}
			lower := second.State
			lower.CFA.Offset += 16
			for offset, want := range map[uint64]State{0: first.State, 4: lower, 8: second.State, 11: second.State} {
				if state := got[got.Index(old+offset)].State; state != want {
					t.Errorf("% x: byte %d has %+v, want %+v", described.program, offset, state, want)
				}
			}
		}
	}
}

func TestRulesOfAArch64AreReadOrRefused(t *testing.T) {
	var tooMany strings.Builder
	for column := range byte(maxRules + 1) {
		tooMany.Write([]byte{cfaOffsetExtended, 64 + column, 1})
	}
	for program, want := range map[string]error{
		"\x0f\x08\x8f\x10\x92\x2e\x00\x38\x1e\x22": nil, // the frame's size depends on the vector length
		"\xae\x02":         nil, // which is saved
		"\x05\x7f\x02":     nil, // z31
		"\x05\x80\x01\x02": ErrUnknownRule,
		"\x16\x22\x01\x31": ErrUnknownRule, // an expression for the state of signing
		"\x2c":             ErrSignsWithPC,
		"\x2b\x02\x00":     ErrSignsWithPC,
		tooMany.String():   ErrUnknownRule,
	} {
		if _, _, err := readFor(t, program); !errors.Is(err, want) {
			t.Errorf("% x: got %v, want %v", program, err, want)
		}
	}
	f, err := readSample(t, sampleFrames("\x2d"), nil)
	if err != nil || !f.FDEs[0].Anchored {
		t.Errorf("x86-64 takes an instruction of AArch64's: %v", err)
	}
}

func TestFramesWithOtherKeysOrTagsShareNoFDE(t *testing.T) {
	cies := map[string]*CIE{}
	for _, letters := range []string{"zPLR", "zPLRB", "zPLRG", "zPLRBG"} {
		img := sampleImage(t, augmentedFrames(letters, "\x04\x78\x1e", "\x0c\x1f\x00", ""), nil)
		img.Arch = amd64.Arch()
		if _, err := Read(img); (err == nil) != (letters == "zPLR") {
			t.Errorf("x86-64 reads %s with the error %v", letters, err)
		}
		img.Arch = arm64.Arch()
		f, err := Read(img)
		if err != nil {
			t.Fatal(err)
		}
		cies[letters] = &f.CIEs[0]
	}
	for a, first := range cies {
		for b, second := range cies {
			if first.StartsAlike(second) != (a == b) || first.SameRules(second) != (a == b) {
				t.Errorf("%s and %s are compared wrongly", a, b)
			}
		}
	}
}
