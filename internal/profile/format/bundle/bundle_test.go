package bundle

import (
	"bytes"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/object/elfimage/elftest"
	"github.com/temper-opt/temper/internal/profile"
)

// example uses every field. testdata/version2.profile holds it, so it must not change.
func example() []profile.Part {
	parts := firstExample()
	mapped := parts[0].Recording.Modules[0]
	mapped.States = map[profile.State]uint64{
		{Place: 0x10}: 1, {Place: 0x10, Flags: 0x40}: 2, {Place: 0x30, Flags: 1}: 1,
	}
	mapped.Links = map[profile.Pair]uint64{{From: 0x24, To: 0x10}: 2, {From: profile.Elsewhere, To: 0x24}: 1}
	mapped.Sources[0].Callees = map[string]uint64{"g": 1, "h": 15}
	return parts
}

// firstExample uses every field of version 1. testdata/version1.profile holds it, so it must not change.
func firstExample() []profile.Part {
	mapped := profile.NewModule("/bin/p", []byte{1, 2}, profile.FileOffsets)
	mapped.Samples = map[profile.Place]uint64{0x10: 3, 0x20: math.MaxUint64, 0x30: 1, 0x40: 1}
	mapped.Callers[0x24] = 2
	mapped.Branches = map[profile.Pair]uint64{
		{From: 0x30, To: 0x10}:              4,
		{From: 0x30, To: profile.Elsewhere}: 5,
		{From: profile.Elsewhere, To: 8}:    6,
	}
	mapped.Runs[profile.Pair{From: 0x10, To: 0x30}] = 7
	frames := []profile.Frame{{Function: "g", Line: 4, FirstLine: 3}, {Function: "f", Line: -1}}
	mapped.Sources = []profile.Source{{Place: 0x10, Samples: 3, Callers: 1, Frames: frames}}
	named := profile.NewModule("", nil, profile.Symbols)
	named.Symbols, named.Samples[profile.InSymbol(1, 5)] = []string{"f", "g"}, 8
	block := profile.OutlineBlock{
		ID: 1, Instrs: 2, Offset: -1, Samples: 10, Entered: 11,
		Calls:      []profile.OutlineCall{{Offset: 5, Callee: "g", Count: 12}},
		Successors: []profile.OutlineEdge{{To: 2, Count: 13}},
	}
	named.Outlines = []profile.Outline{
		{Name: "f", Entered: 9, AllBlocks: 3, DepthFirst: true, Blocks: []profile.OutlineBlock{block}},
	}
	counted := &profile.Profile{
		Program: profile.Program{Name: "p", Build: [16]byte{7}, BuildID: []byte{1, 2}},
		Functions: []profile.Function{{
			Addr: 0x1000, Name: "f",
			Blocks: []profile.Block{{Addr: 0x1000, Size: 6, Instrs: 2, Count: cfg.Known(14)}},
			Edges:  []profile.Edge{{From: profile.Outside, To: 0, Count: cfg.Known(14)}},
			Calls:  []profile.Call{{Addr: 0x1000, Target: 0x2000}},
		}},
	}
	return []profile.Part{
		{Weight: 0.1, Recording: &profile.Recording{
			Samples:  20,
			Branches: 30,
			Events:   []string{"cycles"},
			Modules:  []*profile.Module{mapped, named},
		}},
		{Weight: 3, Profile: counted},
	}
}

func encoded(t testing.TB, parts []profile.Part) []byte {
	t.Helper()
	file, err := Encode(parts)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func wantParts(t *testing.T, file []byte, parts []profile.Part) {
	t.Helper()
	want := &profile.File{Format: "temper", Parts: parts}
	if got, err := Decode(file); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestRoundTrip(t *testing.T) { wantParts(t, encoded(t, example()), example()) }

func TestEveryVersionOpens(t *testing.T) {
	for name, parts := range map[string][]profile.Part{"version1": firstExample(), "version2": example()} {
		t.Run(name, func(t *testing.T) {
			fixture, err := os.ReadFile("testdata/" + name + ".profile")
			if err != nil {
				t.Fatal(err)
			}
			wantParts(t, fixture, parts)
		})
	}
}

func TestBytesRepeat(t *testing.T) {
	first := encoded(t, example())
	for range 10 {
		if !bytes.Equal(encoded(t, example()), first) {
			t.Fatal("the bytes differ")
		}
	}
}

func TestRefusals(t *testing.T) {
	file := encoded(t, example())
	for size := len(magic); size < len(file); size++ {
		if _, err := Decode(file[:size]); err == nil || !strings.Contains(err.Error(), "truncated at offset") {
			t.Fatalf("%d bytes: got %v", size, err)
		}
	}
	file[len(magic)]++
	if _, err := Decode(file); err == nil || !strings.Contains(err.Error(), "version 3") {
		t.Errorf("got %v", err)
	}
	for name, spoil := range map[string]func(*profile.Part){
		"weight": func(p *profile.Part) { p.Weight = math.NaN() },
		"space":  func(p *profile.Part) { p.Recording.Modules[0].Space = 3 },
		"frames": func(p *profile.Part) { p.Recording.Modules[0].Sources[0].Frames = nil },
		"symbol": func(p *profile.Part) { p.Recording.Modules[1].Symbols = []string{"f"} },
		"block":  func(p *profile.Part) { p.Recording.Modules[1].Outlines[0].AllBlocks = 2 },
	} {
		parts := example()
		spoil(&parts[0])
		if _, err := Decode(encoded(t, parts)); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("a bad %s: got %v", name, err)
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	const parts = maxMemory / 16
	body := wire.AppendUnsigned(make([]byte, 0, 2*parts), parts)[:2*parts]
	if _, err := decodeBody(body, version); err == nil || !strings.Contains(err.Error(), "2 GiB") {
		t.Errorf("got %v", err)
	}
}

func TestLargeBodyIsTriedBeforeItIsKept(t *testing.T) {
	if testing.Short() {
		t.Skip("reads large files")
	}
	module := profile.NewModule("p", nil, profile.Symbols)
	module.Symbols = []string{"f"}
	for offset := range uint32(smallBody / 2) {
		module.Samples[profile.InSymbol(0, offset)] = 1
	}
	large := profile.Part{Weight: 1, Recording: &profile.Recording{Modules: []*profile.Module{module}}}
	file := encoded(t, append(example(), large))
	got, err := Decode(file)
	if err != nil || len(got.Parts[len(got.Parts)-1].Recording.Modules[0].Samples) != smallBody/2 {
		t.Fatalf("a large file is not read: %v", err)
	}
	zeros, err := wire.AppendCompressed(file[:len(magic)+4], make([]byte, 64*smallBody))
	if err != nil {
		t.Fatal(err)
	}
	elftest.Within(t, 32*smallBody, func() {
		if _, err := Decode(zeros); err == nil {
			t.Error("zeros are read")
		}
	})
}

// FuzzBody starts inside the compression, whose checksum would stop nearly every change.
func FuzzBody(f *testing.F) {
	for _, parts := range [][]profile.Part{example()[:1], example()[1:]} {
		body, err := wire.Expand(encoded(f, parts)[len(magic)+4:])
		if err != nil {
			f.Fatal(err)
		}
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		first, err := decodeBody(body, version)
		if err != nil {
			return
		}
		second, err := Decode(encoded(t, first.Parts))
		if err != nil {
			t.Fatal(err)
		}
		for i, part := range first.Parts {
			if part.Recording != nil && !reflect.DeepEqual(part, second.Parts[i]) {
				t.Errorf("part %d changed", i)
			}
		}
	})
}
