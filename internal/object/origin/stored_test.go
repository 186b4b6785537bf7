package origin

import (
	"debug/elf"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/base/wire"
)

func sample() *Map {
	return &Map{Machine: elf.EM_X86_64, Original: [16]byte{9, 8, 7, 15: 6}, BuildID: []byte{1, 2, 3}, Spans: []Span{
		{New: 0x9000, Old: 0x1040, Kind: Copied},
		{New: 0x9010, Old: 0x1050, Kind: Recoded},
		{New: 0x9016, Old: 0x1050, Kind: Inserted},
		{New: 0x901b, Old: 0x1050, Kind: Inserted, Depth: 136},
		{New: 0x9020, Kind: Gap},
		{New: 0x9030, Old: 0x800, Kind: Copied},
		{New: 0x9035, Old: 0x805, Kind: PastEnd},
		{New: 0x903a, Kind: Gap},
	}}
}

func sampleWithInlining() *Map {
	m := sample()
	m.Spans = append(m.Spans,
		Span{New: 0x9040, Old: 0x900, Kind: Inlined},
		Span{New: 0x9048, Old: 0x900, Kind: InlinedCold},
		Span{New: 0x9050},
	)
	m.InlinedInsts = []InlinedInst{{0x9040, 0x1040}, {0x9043, 0x1043}, {0x9048, 0x1020}}
	return m
}

func sampleWithContexts() *Map {
	m := sample()
	m.Contexts = []Context{{Call: 0x900}, {Call: 0x1048, Parent: 1}}
	m.Spans = append(m.Spans,
		Span{New: 0x9040, Old: 0x900, Kind: TestsTarget},
		Span{New: 0x9048, Old: 0x900, Kind: OpensFrame},
		Span{New: 0x904d, Old: 0x1040, Kind: Copied, Context: 1},
		Span{New: 0x9055, Old: 0x900, Kind: ClosesFrame, Depth: 8},
		Span{New: 0x9057, Old: 0x900, Kind: CallsRest},
		Span{New: 0x905c, Old: 0x1048, Kind: CallsThunk, Context: 1},
		Span{New: 0x9061, Old: 0x104d, Kind: Inserted, Context: 1},
		Span{New: 0x9066, Old: 0x2010, Kind: Inserted, Context: 2, Depth: 8},
		Span{New: 0x9070, Kind: Gap},
		Span{New: 0x9080, Old: 0x900, Kind: Promoted},
		Span{New: 0x9085, Old: 0x905, Kind: Veneer},
		Span{New: 0x9090, Kind: Gap},
	)
	return m
}

func encoded(t testing.TB) []byte {
	data, err := sampleWithContexts().Encode()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestEveryVersionOpensWhole(t *testing.T) {
	versions := map[string]*Map{
		"version1": sample(),
		"version2": sampleWithInlining(),
		"version3": sampleWithInlining(),
		"version4": sampleWithContexts(),
	}
	for name, want := range versions {
		want.Outdated = name < "version3"
		data, err := os.ReadFile("testdata/" + name + ".origins")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Decode(data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s reads as %+v, %v", name, got, err)
		}
	}
	if got, err := Decode(encoded(t)); err != nil || !reflect.DeepEqual(got, sampleWithContexts()) {
		t.Errorf("a new map reads as %+v, %v", got, err)
	}
}

func TestCutOrNewerMapIsRefused(t *testing.T) {
	data := encoded(t)
	for size := range data {
		if _, err := Decode(data[:size]); err == nil {
			t.Errorf("the first %d bytes decode", size)
		}
	}
	data[len(magic)]++
	if _, err := Decode(data); err == nil || !strings.Contains(err.Error(), "newer Temper") {
		t.Errorf("got %v", err)
	}
}

// FuzzDecode changes the columns behind their checksums.
func FuzzDecode(f *testing.F) {
	f.Add(
		[]byte{1, 2, 3, 4, 0},
		[]byte{0x80, 0x20, 16, 6, 5, 5},
		[]byte{0xc0, 0x20, 0, 0, 3},
		[]byte{1, 0x80, 0x20, 0},
		[]byte{0, 0, 136, 0, 0},
		[]byte{0, 2, 0, 1},
	)
	f.Fuzz(func(t *testing.T, kinds, news, olds, calls, depths, contexts []byte) {
		data := append(wire.AppendFixed([]byte(magic), version, 4), make([]byte, 19)...)
		_, _ = Decode(slices.Concat(data, kinds))
		for _, column := range [][]byte{kinds, news, olds, calls, depths, contexts} {
			frame, err := wire.AppendCompressed(nil, column)
			if err != nil {
				t.Fatal(err)
			}
			data = wire.AppendText(data, string(frame))
		}
		m, err := Decode(data)
		if err != nil {
			return
		}
		for i, s := range m.Spans {
			if s.Kind != Gap && (m.Find(uint64(s.New)) != i || m.Spans[i+1].New <= s.New) {
				t.Fatalf("span %d of %+v is out of order", i, m.Spans)
			}
		}
	})
}
