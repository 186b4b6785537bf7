package perftest

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/bits"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
)

// Offsets in the header of the file form.
const (
	attrsAt    = 24
	recordsAt  = 40
	featuresAt = 72
	headerEnd  = 104
)

// roundBytes is about what perf record takes from one processor at a time.
const roundBytes = 256 << 10

// Repeat writes a recording of at least size bytes: the given one, and then its samples again and again at
// later times. It must be a sound, uncompressed file of one event with times. No process ends in the result.
func Repeat(w io.Writer, recording []byte, size int) error {
	le := binary.LittleEndian
	start := le.Uint64(recording[recordsAt:])
	end := start + le.Uint64(recording[recordsAt+8:])
	sampleType := le.Uint64(recording[le.Uint64(recording[attrsAt:])+24:])
	timeAt := 8 + 8*bits.OnesCount64(sampleType&(unix.PERF_SAMPLE_IDENTIFIER|unix.PERF_SAMPLE_IP|unix.PERF_SAMPLE_TID))

	var original []byte
	var samples [][]byte
	for records := recording[start:end]; len(records) > 0; {
		r := records[:le.Uint16(records[6:])]
		if le.Uint32(r) == unix.PERF_RECORD_SAMPLE {
			samples = append(samples, r)
		}
		if le.Uint32(r) != unix.PERF_RECORD_EXIT {
			original = append(original, r...)
		}
		records = records[len(r):]
	}
	if len(samples) == 0 {
		return errors.New("the recording has no samples")
	}

	var copied []byte
	var times []int // where they are in copied
	first, last, roundStart := uint64(math.MaxUint64), uint64(0), 0
	for i := 0; i < len(samples) || roundStart == 0; i++ {
		s := samples[i%len(samples)]
		first, last = min(first, le.Uint64(s[timeAt:])), max(last, le.Uint64(s[timeAt:]))
		times = append(times, len(copied)+timeAt)
		copied = append(copied, s...)
		if len(copied)-roundStart >= roundBytes {
			copied = append(copied, perfdata.RoundRecord()...)
			roundStart = len(copied)
		}
	}
	copies := max(0, size-len(original)+len(copied)-1) / len(copied)
	recordBytes := uint64(len(original) + copies*len(copied))

	front, back := slices.Clone(recording[:start]), slices.Clone(recording[end:])
	le.PutUint64(front[recordsAt+8:], recordBytes)
	features := 0
	for _, b := range front[featuresAt:headerEnd] {
		features += bits.OnesCount8(b)
	}
	for i := range features {
		le.PutUint64(back[16*i:], le.Uint64(back[16*i:])+start+recordBytes-end)
	}

	out := bufio.NewWriter(w) // keeps the first error for Flush
	_, _ = out.Write(append(front, original...))
	for range copies {
		for _, at := range times {
			le.PutUint64(copied[at:], le.Uint64(copied[at:])+last-first+1)
		}
		_, _ = out.Write(copied)
	}
	_, _ = out.Write(back)
	return out.Flush()
}
