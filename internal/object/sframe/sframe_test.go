package sframe

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/object/origin"
)

func onStack(offset int32) State {
	return State{Words: [maxWords]int32{offset}, Count: 1, OnStackPointer: true}
}

func sample(version, flags uint8, start uint64) *Table {
	kind := Kind{Version: version, Flags: flags | isSorted, ABI: abiAMD64, ReturnAddressAt: -8}
	return &Table{Kind: kind, WasSorted: true, Funcs: []Func{
		{Start: start, End: start + 0x20, Rows: []Row{{0, onStack(8)}, {4, onStack(200)}}},
		{Start: start + 0x100, End: start + 0x20000, Rows: []Row{{0, onStack(8)}, {0x10000, onStack(70000)}}},
	}}
}

func encode(t testing.TB, table *Table, addr uint64) []byte {
	t.Helper()
	data, err := table.Encode(addr)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestEveryVersionIsReadAsWritten(t *testing.T) {
	for _, want := range []*Table{
		sample(1, 0, 0x1000), sample(2, 0, 0x1000), sample(2, isRelative, 0x1000), sample(3, isRelative, 0x1000),
	} {
		if got, err := Decode(encode(t, want, 0x80000), 0x80000); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
	}
}

func TestTablesOfObjectFilesAreJoined(t *testing.T) {
	const addr = 0x80000
	late, early := sample(3, isRelative, 0x40000), sample(3, isRelative, 0x1000)
	data := append(encode(t, late, addr), 0, 0, 0)
	data = append(data, encode(t, early, addr+uint64(len(data)))...)
	got, err := Decode(data, addr)
	if want := slices.Concat(early.Funcs, late.Funcs); err != nil || !reflect.DeepEqual(got.Funcs, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestUnknownAndCutTablesAreRefused(t *testing.T) {
	const versionAt = 2
	data := encode(t, sample(3, isRelative, 0x1000), 0)
	for size := range data {
		if _, err := Decode(data[:size], 0); !errors.Is(err, ErrUnknown) {
			t.Errorf("the first %d bytes give %v", size, err)
		}
	}
	data[versionAt] = 4
	if _, err := Decode(data, 0); !errors.Is(err, ErrUnknown) {
		t.Errorf("version 4 gives %v", err)
	}
}

func TestCopiesGetTheRowsOfTheirOrigins(t *testing.T) {
	const stackPointer = 7
	flexible := State{Words: [maxWords]int32{stackPointer<<3 | 1, 8, 0, 6<<3 | 3, 0}, Count: 5}
	table := sample(3, isRelative, 0x1000)
	table.Funcs = append(table.Funcs, Func{0x30000, 0x30010, Attributes{Type: flexibleType}, []Row{{0, flexible}}})
	got := table.describe(&origin.Map{Spans: []origin.Span{
		{New: 0x90000, Old: 0x1002, Kind: origin.Copied},
		{New: 0x90006, Old: 0x1000, Kind: origin.ClosesFrame, Depth: 8},
		{New: 0x90008, Old: 0x1040, Kind: origin.Copied}, // which has no row
		{New: 0x90010, Old: 0x30000, Kind: origin.Inserted, Depth: 136},
		{New: 0x90014, Kind: origin.Gap},
	}}, stackPointer)

	flexible.Words[1] += 136
	want := []Func{
		{0x90000, 0x90008, Attributes{}, []Row{{0, onStack(8)}, {2, onStack(200)}, {6, onStack(16)}, {7, onStack(8)}}},
		{0x90010, 0x90014, Attributes{Type: flexibleType}, []Row{{0, flexible}}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestSignedRowsKeepTheirKey(t *testing.T) {
	const stackPointer, secondKey = 31, 0x20
	saved := State{Words: [maxWords]int32{32, -24, -32}, Count: 3, OnStackPointer: true, Signed: true}
	table := &Table{Kind: Kind{Version: 2, Flags: isSorted, ABI: abiAArch64}, WasSorted: true, Funcs: []Func{
		{0x1000, 0x1020, Attributes{Info: secondKey}, []Row{{0, onStack(0)}, {8, saved}}},
	}}
	table.Funcs = append(table.Funcs, table.describe(&origin.Map{Spans: []origin.Span{
		{New: 0x90000, Old: 0x1000, Kind: origin.Veneer},
		{New: 0x90004, Old: 0x1008, Kind: origin.Inserted, Depth: 16},
		{New: 0x90008, Old: 0x1000, Kind: origin.ClosesFrame},
		{New: 0x9000c, Kind: origin.Gap},
	}}, stackPointer)...)

	saved.Words[0] += 16
	want := []Func{table.Funcs[0], {0x90004, 0x9000c, Attributes{Info: secondKey}, []Row{{0, saved}, {4, onStack(0)}}}}
	if got, err := Decode(encode(t, table, 0), 0); err != nil || !reflect.DeepEqual(got.Funcs, want) {
		t.Errorf("got %+v, %v, want %+v", got, err, want)
	}
	table.ABI = abiAMD64
	if _, err := Decode(encode(t, table, 0), 0); !errors.Is(err, ErrUnknown) {
		t.Errorf("a signed row for x86-64 gives %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	for version := range uint8(3) {
		f.Add(encode(f, sample(version+1, 0, 0x1000), 0))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := Decode(data, 0)
		if err != nil {
			return
		}
		if _, err := Decode(encode(t, table, 0), 0); err != nil {
			t.Errorf("what was read cannot be read again: %v", err)
		}
	})
}
