package perfdata_test

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/testkit/perftest"
)

func wantError(t *testing.T, file []byte, text string) {
	t.Helper()
	if _, err := perfdata.Read(t.Context(), bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestTornFileIsRefusedWithItsOffset(t *testing.T) {
	for _, file := range [][]byte{everyField().Bytes(), compress(t, everyField(), compressedRecord2).Bytes()} {
		for size := range file {
			wantError(t, file[:size], fmt.Sprintf("is truncated at offset %d;", size))
		}
	}
	pipe := everyField().Pipe()
	for size := 1; size < len(pipe); size += 8 { // a pipe that ends between two records is whole
		wantError(t, pipe[:size], fmt.Sprintf("is truncated at offset %d;", size))
	}
}

type badFile struct {
	message string
	content []byte
}

func badFiles() []badFile {
	const attrSizeAt, attrsAt, recordsAt, recordBytesAt, featuresAt, huge = 16, 24, 40, 48, 72, 1 << 61
	patched := func(offset int, value uint64) []byte {
		file := everyField().Bytes()
		copy(file[offset:], perfdata.Words(value))
		return file
	}
	with := func(fields uint64, kind uint32, words ...uint64) []byte {
		f := started(perftest.Cycles(fields))
		f.Add(perfdata.Record(kind, 0, perfdata.Words(words...)))
		return f.Pipe()
	}
	unknownEvent := everyField()
	unknownEvent.Add(perfdata.Record(unix.PERF_RECORD_SAMPLE, 0, perfdata.Words(99, 1, 1, 1)))
	pipeHeader := everyField().Pipe()[:16]
	return []badFile{
		{"big-endian", append([]byte("2ELIFREP"), make([]byte, 96)...)},
		{"never finished", patched(recordBytesAt, 0)},
		{"--threads", patched(featuresAt, 1<<24)},
		{"only after their samples", patched(attrsAt, huge)},
		{"misplaces the events", patched(attrSizeAt, 0)},
		{"a table claims", patched(recordsAt, huge)},
		{"is truncated", patched(recordsAt, 30<<20)},
		{"runs past the end", patched(recordBytesAt, 12)},
		{"of no known event", unknownEvent.Bytes()},
		{"before any event", slices.Concat(pipeHeader, perfdata.Record(unix.PERF_RECORD_SAMPLE, 0))},
		{"at offset 16: a record is smaller than its header", slices.Concat(pipeHeader, make([]byte, 8))},
		{"a sample is too short", with(unix.PERF_SAMPLE_CALLCHAIN, unix.PERF_RECORD_SAMPLE, 1, 1, 1, huge)},
		{"a sample is too short", with(unix.PERF_SAMPLE_BRANCH_STACK, unix.PERF_RECORD_SAMPLE, 1, 1, 1, huge)},
		{"a record of a process is too short", with(0, unix.PERF_RECORD_MMAP2, 1, 1)},
		{"a compressed record is too short", with(0, compressedRecord2, huge)},
		{"cannot be unpacked", with(0, compressedRecord, 1, 2, 3)},
		{"cannot be unpacked", with(0, compressedRecord, 0xa800_fd2fb528, 0)}, // a window of 2 GiB
		{"is truncated", with(0, 71, 1<<64-1)},
	}
}

func TestBadFilesAreRefusedCheaply(t *testing.T) {
	for _, bad := range badFiles() {
		if bytes := allocated(func() { wantError(t, bad.content, bad.message) }); bytes > 2<<20 {
			t.Errorf("%s: %d bytes were allocated", bad.message, bytes)
		}
	}
}

func allocated(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestForksCannotMultiplyMappingsWithoutEnd(t *testing.T) {
	f := perftest.New(perftest.Cycles(0))
	for i := range uint64(2000) {
		f.Map(1, page(1, i<<12, "/a"))
	}
	for pid := uint32(2); pid < 2000; pid++ {
		f.Fork(2, pid, pid, 1)
	}
	wantError(t, f.Bytes(), "mappings at one time")
}

func FuzzRead(f *testing.F) {
	for _, file := range []*perftest.File{
		everyField(),
		compress(f, everyField(), compressedRecord),
		compress(f, everyField(), compressedRecord2),
	} {
		f.Add(file.Bytes())
		f.Add(file.Pipe())
	}
	for _, bad := range badFiles() {
		f.Add(bad.content)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		r, err := perfdata.Read(t.Context(), bytes.NewReader(file))
		if err != nil {
			return
		}
		if again := read(t, file); !slices.Equal(dump(again), dump(r)) {
			t.Error("a second reading differs")
		}
		for _, m := range r.Modules {
			if sum(m.Branches) > 2*r.Branches || sum(m.Runs) > r.Branches {
				t.Errorf("%s has more branches or runs than the file", m.Path)
			}
		}
	})
}

func sum[K comparable](counts map[K]uint64) (total uint64) {
	for _, count := range counts {
		total += count
	}
	return total
}
