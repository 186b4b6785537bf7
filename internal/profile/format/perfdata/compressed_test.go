package perfdata_test

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/testkit/perftest"
)

const compressedRecord, compressedRecord2 = 81, 83

// compress puts the records in a zstd stream that never ends, as perf's does not. Neither its blocks nor the
// records that carry them end where the records inside do.
func compress(t testing.TB, f *perftest.File, kind uint32) *perftest.File {
	t.Helper()
	var stream bytes.Buffer
	encoder, err := zstd.NewWriter(&stream, zstd.WithWindowSize(zstd.MinWindowSize))
	if err != nil {
		t.Fatal(err)
	}
	for block := range slices.Chunk(f.Records, 100) {
		if _, err := encoder.Write(block); err != nil || encoder.Flush() != nil {
			t.Fatal("cannot compress")
		}
	}
	compressed := &perftest.File{Envelope: f.Envelope}
	for data := range slices.Chunk(stream.Bytes(), 37) {
		if kind == compressedRecord2 {
			data = slices.Concat(perfdata.Words(uint64(len(data))), data, make([]byte, -len(data)&7))
		}
		compressed.Add(perfdata.Record(kind, 0, data))
	}
	return compressed
}

func TestCompressed(t *testing.T) {
	plain := read(t, everyField().Bytes())
	for _, kind := range []uint32{compressedRecord, compressedRecord2} {
		if got := want(t, compress(t, everyField(), kind), dump(plain)...); !reflect.DeepEqual(got, plain) {
			t.Errorf("kind %d: got %+v, want %+v", kind, got, plain)
		}
	}
}

func TestCompressedPipeThatEndsWithinARecord(t *testing.T) {
	f := everyField()
	f.Records, f.BuildIDs = f.Records[:len(f.Records)-8], nil
	wantError(t, compress(t, f, compressedRecord).Pipe(), "is truncated at offset")
}
