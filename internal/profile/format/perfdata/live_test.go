package perfdata

import (
	"maps"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestLiveTellsFilesFromWrittenCode(t *testing.T) {
	live := NewLive(Event{Attr: unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Bits: unix.PerfBitSampleIDAll,
		Sample_type: unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME,
	}})
	type key struct {
		path  string
		inode uint64
		kind  RegionKind
	}
	want := map[key]uint64{}
	var samples, mappings []byte
	for i, c := range []struct {
		mapped string
		inode  uint64
		key
	}{ // each directly after the one before
		{"/lib/libc.so", 1, key{"/lib/libc.so", 1, FileRegion}},
		{"/lib/libc.so", 256, key{"/lib/libc.so", 256, FileRegion}},
		{"//anon", 0, key{"//anon", 0, WrittenRegion}},
		{"/bin/old (deleted)", 2, key{"/bin/old", 2, FileRegion}},
		{"/memfd:jit (deleted)", 3, key{"/memfd:jit", 0, WrittenRegion}},
		{"/dev/shm/jit (deleted)", 4, key{"/dev/shm/jit", 0, WrittenRegion}},
		{"/tmp/#5 (deleted)", 5, key{"/tmp/#5", 0, WrittenRegion}},
		{"[vdso]", 0, key{"[vdso]", 0, OtherRegion}},
	} {
		m := Mapping{PID: 1, Start: uint64(i+1) << 12, Size: 1 << 12, Path: c.mapped, Inode: c.inode}
		mappings = append(mappings, m.Record(Words(1, 10))...)
		samples = append(samples, Record(unix.PERF_RECORD_SAMPLE, 0, Words(m.Start, 1, 20))...)
		want[c.key] = 1
	}
	for _, round := range [][]byte{samples, mappings, nil} { // as if from two processors
		if err := live.AddRound(round); err != nil {
			t.Fatal(err)
		}
	}
	regions, total := live.Take()
	got := map[key]uint64{}
	for _, r := range regions {
		for _, count := range r.Samples {
			got[key{r.Path, r.Inode, r.Kind}] += count
		}
	}
	if !maps.Equal(got, want) || total != uint64(len(want)) {
		t.Errorf("got %d samples: %v", total, got)
	}
	again, total := live.Take()
	if total > 0 || slices.ContainsFunc(again, func(r Region) bool { return len(r.Samples) > 0 }) {
		t.Errorf("the samples come twice: %v", again)
	}
}
