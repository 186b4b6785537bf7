package counts

import (
	"encoding/binary"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/profile"
)

const outside = profile.Outside

// loop is a function whose second block loops, and whose last one cannot be counted.
func loop() profile.Function {
	return profile.Function{
		Addr: 0x1000, Name: "loop",
		Blocks: []profile.Block{
			{Addr: 0x1000, Size: 8, Instrs: 2, Count: cfg.Known(3)},
			{Addr: 0x1008, Size: 20, Instrs: 5, Count: cfg.Known(1 << 40)},
			{Addr: 0x101c, Size: 5, Instrs: 1, Count: cfg.Known(3)},
			{Addr: 0x800, Size: 9, Instrs: 2},
		},
		Edges: []profile.Edge{
			{From: outside, To: 0, Count: cfg.Known(3)},
			{From: outside, To: 3},
			{From: 0, To: 1, Count: cfg.Known(3)},
			{From: 1, To: 2, Count: cfg.Known(3)},
			{From: 1, To: 1, Count: cfg.Known(1<<40 - 3)},
			{From: 2, To: outside, Target: 0x700, Count: cfg.Known(0)},
		},
		Calls: []profile.Call{{Addr: 0x100c, Target: 0x2000, Block: 1}, {Addr: 0x802, Block: 3}},
	}
}

func sample() *profile.Profile {
	return &profile.Profile{
		Program:   profile.Program{Name: "sample", Build: [16]byte{1, 2, 3, 15: 4}, BuildID: []byte{0xab, 0xcd}},
		Functions: []profile.Function{loop()},
	}
}

func encoded(t testing.TB) []byte {
	file, err := Encode(sample())
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestEveryVersionOpensWhole(t *testing.T) {
	first, err := os.ReadFile("testdata/version1.counts")
	if err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string][]byte{"version 1": first, "a new file": encoded(t)} {
		if got, err := Decode(file); err != nil || !reflect.DeepEqual(got, sample()) {
			t.Errorf("%s reads as %+v, %v", name, got, err)
		}
	}
}

func TestVersion2HoldsKindsAndSignatures(t *testing.T) {
	want := sample()
	want.Kind, want.Functions[0].Basis = profile.SamplesKind, profile.Guessed
	want.Functions[0].Signature = &profile.Signature{
		Blocks: []profile.Hashes{
			{Exact: 1, Opcodes: 2, Sketch: 1 << 27, Line: 1 << 31, Cond: 15},
			{Exact: 0xffff},
			{},
			{Line: 9},
		},
		Callees:  []uint32{0xdeadbeef, 0},
		Literals: []profile.Literal{{Block: 1, Hash: 7}, {Block: 3, Hash: 1 << 31}},
	}
	fresh, err := Encode(want)
	if err != nil {
		t.Fatal(err)
	}
	stored, err := os.ReadFile("testdata/version2.counts")
	if err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string][]byte{"the fixture": stored, "a new file": fresh} {
		if got, err := Decode(file); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s reads as %+v, %v", name, got, err)
		}
	}
}

func TestDerivedAndLeakingEdges(t *testing.T) {
	f := loop()
	description := Describe(nil, &f, []Source{Counter, Counter, Block, Counter, Counter, Counter | Leaks}, false)
	for leaks, wantLast := range []cfg.Count{cfg.Known(0), {}} {
		layout, err := NewLayout(sample().Program, [][]byte{description}, 5)
		if err != nil {
			t.Fatal(err)
		}
		file := layout.Empty()
		counters := []uint64{2, 0, 2, 7, uint64(leaks)}
		if _, err := binary.Encode(file[layout.CountersAt:], binary.LittleEndian, counters); err != nil {
			t.Fatal(err)
		}
		p, err := Decode(file)
		if err != nil {
			t.Fatal(err)
		}
		if blocks := p.Functions[0].Blocks; blocks[1].Count != cfg.Known(9) || blocks[3].Count != wantLast {
			t.Errorf("with %d leaks the blocks are %+v", leaks, blocks)
		}
	}
}

func TestBadFilesAreRefusedByCause(t *testing.T) {
	change := func(at int) []byte {
		file := encoded(t)
		file[at]++
		return file
	}
	for want, file := range map[string][]byte{
		"is empty":             nil,
		"not a Temper profile": []byte("1 main 0 1 f 0 0 5\n"),
		"is truncated":         encoded(t)[:4100],
		"needs a newer Temper": change(8),
		"is damaged":           change(HeaderSize + 20),
	} {
		if _, err := Decode(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzDecode changes the description behind its checksum.
func FuzzDecode(f *testing.F) {
	function := loop()
	f.Add(Describe(nil, &function, []Source{Counter, Unknown, Block, Counter, Counter, Block}, true), uint8(3))
	f.Fuzz(func(t *testing.T, description []byte, counters uint8) {
		layout, err := NewLayout(profile.Program{}, [][]byte{description}, int(counters))
		if err != nil {
			t.Fatal(err)
		}
		file := layout.Empty()
		file[layout.CountersAt] = 1
		p, err := Decode(file)
		if err != nil {
			return
		}
		for _, f := range p.Functions {
			for _, e := range f.Edges {
				if int(max(e.From, e.To)) >= len(f.Blocks) || min(e.From, e.To) < outside {
					t.Fatalf("the edge %+v has no block", e)
				}
			}
		}
	})
}
