package counts

import (
	"encoding/binary"
	"os"
	"reflect"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/profile"
)

const sampledSite = 0x100c

// fileWithVotes returns a counting copy's file, in which the site of loop has run so often, and has these votes.
func fileWithVotes(t *testing.T, calls uint64, votes map[uint32]uint32) []byte {
	f := loop()
	sources := []Source{Counter, Unknown, Block, Counter, Counter, Block}
	descriptions := [][]byte{
		Describe(nil, &f, sources, false, Site{Addr: 0x802, Block: 3}, Site{Addr: sampledSite, Block: 1}),
		Describe(nil, &profile.Function{Addr: 0x3000}, nil, false),
	}
	layout, err := NewLayoutWithTable(sample().Program, descriptions, 5, 2, leastPadding)
	if err != nil {
		t.Fatal(err)
	}
	file := layout.Empty()
	set := func(index int, value uint64) {
		binary.LittleEndian.PutUint64(file[int(layout.CountersAt)+index*CounterSize:], value)
	}
	set(0, 1)
	set(1, 1)
	set(2, calls-1)
	for target, count := range votes {
		set(layout.Table.First+layout.Table.slotOf(1, target), uint64(target)<<32|uint64(count))
	}
	return file
}

func wantTargets(t *testing.T, file []byte, toLoop, toOther uint64) {
	t.Helper()
	want := []profile.Target{
		{Site: sampledSite, Addr: 0x1000, Count: toLoop},
		{Site: sampledSite, Addr: 0x3000, Count: toOther},
	}
	if got := decoded(t, file).Functions[0].Targets; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestVotesBecomeCallsOfKnownFunctions(t *testing.T) {
	wantTargets(t, fileWithVotes(t, 1e6, map[uint32]uint32{0x1000: 1000, 0x3000: 10, 0x1234: 50}), 32618, 326)
}

func TestTargetsStayWithinTheirSitesCount(t *testing.T) {
	wantTargets(t, fileWithVotes(t, 80, map[uint32]uint32{0x1000: 3, 0x3000: 1}), 60, 20)
}

func TestTargetsAreAddedToALiveFile(t *testing.T) {
	content := fileWithVotes(t, 1e6, map[uint32]uint32{0x1000: 1000, 0x3000: 10})
	path := stored(t, fileWithVotes(t, 1e6, map[uint32]uint32{0x1000: 1000}))
	if _, err := AddToLive(path, decoded(t, content)); err != nil {
		t.Fatal(err)
	}
	sum, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	wantTargets(t, sum, 65236, 326)
}

func TestSavedProfileHoldsTargets(t *testing.T) {
	want := sample()
	want.Functions[0].Targets = []profile.Target{
		{Site: 0x802, Addr: 0x1000, Count: 1},
		{Site: 0x802, Addr: 0x9000, Count: 1 << 50},
	}
	file, err := Encode(want)
	if err != nil {
		t.Fatal(err)
	}
	if got := decoded(t, file); !reflect.DeepEqual(got, want) {
		t.Errorf("it reads as %+v", got)
	}
}

// The fixture is a counting copy's file. Its first function has a site and an edge of each kind, and its second has
// the targets of a saved profile.
func TestVersion3OpensWhole(t *testing.T) {
	file, err := os.ReadFile("testdata/version3.counts")
	if err != nil {
		t.Fatal(err)
	}
	forks := profile.Function{
		Addr: 0x1000,
		Blocks: []profile.Block{
			{Addr: 0x1000, Size: 4, Count: cfg.Known(5000)},
			{Addr: 0x1004, Size: 4, Count: cfg.Known(4000)},
			{Addr: 0x1008, Size: 4, Count: cfg.Known(5000)},
		},
		Edges: []profile.Edge{
			{From: outside, To: 0, Count: cfg.Known(5000)},
			{From: 0, To: 1, Count: cfg.Known(4000)},
			{From: 0, To: 2, Count: cfg.Known(1000)},
			{From: 1, To: 2, Count: cfg.Known(4000)},
		},
		Targets: []profile.Target{{Site: 0x100a, Addr: 0x3000, Count: 3262}},
	}
	saved := profile.Function{
		Addr:    0x3000,
		Blocks:  []profile.Block{{Addr: 0x3000, Size: 2, Count: cfg.Known(7)}},
		Edges:   []profile.Edge{{From: outside, To: 0, Count: cfg.Known(7)}},
		Targets: []profile.Target{{Site: 0x3000, Addr: 0x1000, Count: 6}},
	}
	want := &profile.Profile{Program: sample().Program, Functions: []profile.Function{forks, saved}}
	if got := decoded(t, file); !reflect.DeepEqual(got, want) {
		t.Errorf("it reads as %+v", got)
	}
}
