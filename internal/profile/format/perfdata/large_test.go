package perfdata_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/testkit/perftest"
)

var kinds = map[string]uint64{
	"plain":    0,
	"chains":   unix.PERF_SAMPLE_CALLCHAIN,
	"branches": unix.PERF_SAMPLE_BRANCH_STACK,
}

// large returns a file in which a few places are hot and many are not, as in a large program.
func large(t testing.TB, fields uint64, size int) []byte {
	t.Helper()
	f := perftest.New(perftest.Cycles(unix.PERF_SAMPLE_PERIOD | fields))
	f.Map(1, perfdata.Mapping{PID: 1, Size: 1 << 30, Path: "/a"})
	places := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 10, 200_000)
	for time := uint64(2); len(f.Records) < 2<<20; time++ {
		s := sample{PID: 1, Time: time, IP: 64 * places.Uint64()}
		for i := 0; fields != 0 && i < 32; i++ {
			at := 64 * places.Uint64()
			s.Chain = append(s.Chain, at+5)
			s.Branches = append(s.Branches, branch{From: at + 16, To: s.IP})
			s.IP = at
		}
		f.Sample(s)
	}
	var file bytes.Buffer
	if err := perftest.Repeat(&file, f.Bytes(), size); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestMemoryDoesNotGrowWithTheFile(t *testing.T) {
	if testing.Short() {
		t.Skip("reads large files")
	}
	for name, fields := range kinds {
		short, long := large(t, fields, 8<<20), large(t, fields, 32<<20)
		forShort, forLong := allocated(func() { read(t, short) }), allocated(func() { read(t, long) })
		if forLong > forShort+1<<20 {
			t.Errorf("%s: %d bytes allocated, against %d for a quarter of the file", name, forLong, forShort)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	for name, fields := range kinds {
		b.Run(name, func(b *testing.B) {
			file := large(b, fields, 100e6)
			b.SetBytes(int64(len(file)))
			b.ReportAllocs()
			for b.Loop() {
				read(b, file)
			}
		})
	}
}
