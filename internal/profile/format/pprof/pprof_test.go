package pprof

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	runtimepprof "runtime/pprof"
	"slices"
	"strings"
	"testing"

	gpprof "github.com/google/pprof/profile"

	"github.com/temper-opt/temper/internal/profile"
)

type places = map[profile.Place]uint64

// build returns a CPU profile with a sample for each stack, the first seen once, the second twice, and so on.
func build(mappings []*gpprof.Mapping, stacks ...[]*gpprof.Location) *gpprof.Profile {
	p := &gpprof.Profile{
		SampleType: []*gpprof.ValueType{{Type: "samples", Unit: "count"}},
		PeriodType: &gpprof.ValueType{Type: "cpu", Unit: "nanoseconds"}, Period: 1e7, Mapping: mappings,
	}
	for i, m := range mappings {
		m.ID = uint64(i + 1)
	}
	for i, stack := range stacks {
		p.Sample = append(p.Sample, &gpprof.Sample{Location: stack, Value: []int64{int64(i + 1)}})
		for _, l := range stack {
			if !slices.Contains(p.Location, l) {
				p.Location = append(p.Location, l)
				l.ID = uint64(len(p.Location))
			}
			for _, line := range l.Line {
				if !slices.Contains(p.Function, line.Function) {
					p.Function = append(p.Function, line.Function)
					line.Function.ID = uint64(len(p.Function))
				}
			}
		}
	}
	return p
}

func encoded(t *testing.T, p *gpprof.Profile) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := p.WriteUncompressed(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func mustRead(t *testing.T, file []byte) *profile.Recording {
	t.Helper()
	r, err := Read(bytes.NewReader(file))
	if err != nil || !Matches(file) {
		t.Fatalf("got %v; recognized: %v", err, Matches(file))
	}
	return r
}

func wantModules(t *testing.T, r *profile.Recording, want ...*profile.Module) {
	t.Helper()
	if !reflect.DeepEqual(r.Modules, want) {
		t.Errorf("got the first %d of these modules, and want the rest", len(r.Modules))
		for _, m := range append(r.Modules, want...) {
			t.Logf("%+v", *m)
		}
	}
}

func TestMappingsAndStacks(t *testing.T) {
	// Two processes have the program at different addresses.
	first := &gpprof.Mapping{Start: 0x5000, Limit: 0x6000, Offset: 0x1000, File: "/bin/p", BuildID: "abcd"}
	second := &gpprof.Mapping{Start: 0x9000, Limit: 0xa000, Offset: 0x1000, File: "/bin/p (deleted)", BuildID: "abcd"}
	inner := &gpprof.Function{Name: "inner()", SystemName: "_Z5innerv", StartLine: 3}
	outer := &gpprof.Function{Name: "outer", StartLine: 10}
	inlined := []gpprof.Line{{Function: inner, Line: 4}, {Function: outer, Line: 12}}
	calling := []gpprof.Line{{Function: outer, Line: 14}}
	call := &gpprof.Location{Mapping: first, Address: 0x5024, Line: calling}
	secondCall := &gpprof.Location{Mapping: second, Address: 0x9024, Line: calling}
	r := mustRead(t, encoded(t, build([]*gpprof.Mapping{first, second},
		[]*gpprof.Location{{Mapping: first, Address: 0x5010, Line: inlined}, call, call},
		[]*gpprof.Location{{Mapping: second, Address: 0x9010, Line: inlined}, call, secondCall},
		[]*gpprof.Location{{Address: 0x7777}, call}, // generated code
		nil,
	)))
	want := profile.NewModule("/bin/p", []byte{0xab, 0xcd}, profile.FileOffsets)
	want.Samples, want.Callers = places{0x1010: 3}, places{0x1024: 6}
	want.Sources = []profile.Source{
		{Place: 0x1010, Samples: 3, Frames: []profile.Frame{
			{Function: "_Z5innerv", Line: 4, FirstLine: 3},
			{Function: "outer", Line: 12, FirstLine: 10},
		}},
		{Place: 0x1024, Callers: 6, Frames: []profile.Frame{{Function: "outer", Line: 14, FirstLine: 10}}},
	}
	want.Sources[1].Callees = map[string]uint64{"outer": 6}
	want.Links = map[profile.Pair]uint64{
		{From: 0x1024, To: 0x1010}: 3, {From: 0x1024, To: 0x1024}: 3, {From: 0x1024, To: profile.Elsewhere}: 3,
	}
	wantModules(t, r, want)
	if r.Samples != 10 || !slices.Equal(r.Events, []string{"cpu"}) {
		t.Errorf("got %d samples of %q", r.Samples, r.Events)
	}
}

func TestPreemptedCodeIsNoCaller(t *testing.T) {
	lines := []gpprof.Line{{Function: &gpprof.Function{Name: "runtime.asyncPreempt"}}}
	preempt := &gpprof.Location{Address: 1, Line: lines}
	r := mustRead(t, encoded(t, build(nil, []*gpprof.Location{preempt, {Address: 2}, {Address: 3}})))
	if got := r.Modules[0].Callers; !reflect.DeepEqual(got, places{3: 1}) {
		t.Errorf("got %v", got)
	}
}

func TestNoRealMapping(t *testing.T) {
	for _, mappings := range [][]*gpprof.Mapping{nil, {{}}, {{Limit: math.MaxUint64}}} {
		mapping := append(mappings, nil)[0]
		lines := []gpprof.Line{{Function: &gpprof.Function{Name: "f"}, Line: 2}}
		r := mustRead(t, encoded(t, build(mappings,
			[]*gpprof.Location{{Mapping: mapping, Address: 0x401000}},
			[]*gpprof.Location{{Mapping: mapping, Line: lines}},
		)))
		want := profile.NewModule("", nil, profile.Addresses)
		want.Samples = places{0x401000: 1}
		frames := []profile.Frame{{Function: "f", Line: 2}}
		want.Sources = []profile.Source{{Place: profile.Elsewhere, Samples: 2, Frames: frames}}
		wantModules(t, r, want)
	}
}

func TestValuesBecomeSamples(t *testing.T) {
	for _, test := range []struct {
		kind, unit, periodKind, periodUnit string
		period, first, second              int64
		want                               uint64
	}{
		{"cpu", "nanoseconds", "cpu", "nanoseconds", 1e7, 2e7, 3e7, 5},
		{"cpu", "milliseconds", "cpu", "nanoseconds", 1e7, 20, 30, 5},
		{"cpu", "nanoseconds", "", "", 0, 1e7, 3e7, 4},
		{"cpu", "nanoseconds", "cpu", "nanoseconds", 1e9, 1e7, 3e7, 4}, // as Pyroscope exports it
		{"cpu", "nanoseconds", "cpu", "nanoseconds", 1, 1e7, 3e7, 4},
		{"cpu", "samples", "", "", 0, 2, 3, 5},
		{"cycles", "count", "cycles", "count", 1000, 2000, 3000, 5},
		{"cycles_sample", "count", "", "", 0, 2, 3, 5},
		{"samples", "count", "cpu", "nanoseconds", 1e7, -2, 3, 3},
	} {
		p := build(nil, []*gpprof.Location{{Address: 1}}, []*gpprof.Location{{Address: 2}})
		p.SampleType[0] = &gpprof.ValueType{Type: test.kind, Unit: test.unit}
		p.PeriodType = &gpprof.ValueType{Type: test.periodKind, Unit: test.periodUnit}
		p.Period = test.period
		p.Sample[0].Value[0] = test.first
		p.Sample[1].Value[0] = test.second
		r := mustRead(t, encoded(t, p))
		if seen := r.Modules[0].Samples; r.Samples != test.want || seen[1]+seen[2] != test.want {
			t.Errorf("%+v: got %d samples, at %v", test, r.Samples, seen)
		}
	}
}

func legacy(order binary.AppendByteOrder, wordSize int) (file []byte) {
	for _, word := range []uint32{0, 3, 0, 10000, 0, 5, 2, 0x7010, 0x7025, 2, 2, 0x7010, 0x7035, 0, 1, 0} {
		if wordSize == 4 {
			file = order.AppendUint32(file, word)
		} else {
			file = order.AppendUint64(file, uint64(word))
		}
	}
	return append(file, "00007000-00008000 r-xp 00002000 fc:01 42 /bin/p\n"...)
}

func TestLegacy(t *testing.T) {
	want := profile.NewModule("/bin/p", nil, profile.FileOffsets)
	want.Samples, want.Callers = places{0x2010: 7}, places{0x2024: 5, 0x2034: 2}
	want.Links = map[profile.Pair]uint64{{From: 0x2024, To: 0x2010}: 5, {From: 0x2034, To: 0x2010}: 2}
	files := [][]byte{legacy(binary.LittleEndian, 8), legacy(binary.LittleEndian, 4), legacy(binary.BigEndian, 8)}
	for _, file := range files {
		wantModules(t, mustRead(t, file), want)
	}
}

func wantRefusal(t *testing.T, file []byte, want string) {
	t.Helper()
	if _, err := Read(bytes.NewReader(file)); !Matches(file) || err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.40q: got %v, want %q; recognized: %v", file, err, want, Matches(file))
	}
}

func TestTornFiles(t *testing.T) {
	file := legacy(binary.LittleEndian, 8)
	wantRefusal(t, file[:9*8], "offset 72") // between records, which the library accepts
	wantRefusal(t, file[:12*8], "offset 72")
	file = encoded(t, build(nil, []*gpprof.Location{{Address: 1}}))
	wantRefusal(t, file[:8], "offset 6")
	wantRefusal(t, file[:6], "offset 6")
	wantRefusal(t, append(file, bytes.Repeat([]byte{fieldSample<<3 | 2, 0}, maxRecords)...), "the limit for pprof")
}

func TestOtherProfilesAreRefusedByName(t *testing.T) {
	for name, want := range map[string]string{
		"heap":      "heap",
		"allocs":    "heap",
		"block":     "block",
		"mutex":     "mutex",
		"goroutine": "goroutine",
	} {
		for debug := range 3 {
			t.Run(fmt.Sprint(name, debug), func(t *testing.T) {
				var file bytes.Buffer
				if err := runtimepprof.Lookup(name).WriteTo(&file, debug); err != nil {
					t.Fatal(err)
				}
				if debug > 0 {
					wantRefusal(t, file.Bytes(), want)
					return
				}
				p, err := gpprof.Parse(&file)
				if err != nil {
					t.Fatal(err)
				}
				wantRefusal(t, encoded(t, p), want)
			})
		}
	}
	custom := build(nil)
	custom.SampleType[0].Type = "connections"
	wantRefusal(t, encoded(t, custom), `of ["connections"]`)
	custom.SampleType[0] = &gpprof.ValueType{Type: "off_cpu", Unit: "nanoseconds"}
	wantRefusal(t, encoded(t, custom), "an off-CPU profile")
}
