package record

import (
	"bytes"
	"os"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
)

func TestRecordsThatWrapAreCounted(t *testing.T) {
	const size, tail = 128, 3*128 - 16
	records := slices.Concat(
		perfdata.Record(unix.PERF_RECORD_LOST, 0, perfdata.Words(1, 40)),
		perfdata.Record(unix.PERF_RECORD_SAMPLE, 0, perfdata.Words(1, 2, 3, 4)),
		perfdata.Record(unix.PERF_RECORD_LOST_SAMPLES, 0, perfdata.Words(2)))
	r := &ring{memory: make([]byte, os.Getpagesize()+size)}
	for i, b := range records {
		r.memory[os.Getpagesize()+(tail+i)%size] = b
	}
	control := (*unix.PerfEventMmapPage)(unsafe.Pointer(&r.memory[0]))
	control.Data_tail, control.Data_head = tail, tail+uint64(len(records))

	f := newFile(nil, unix.PerfEventAttr{})
	err := f.addRound([]*ring{r})
	if err != nil || !bytes.HasPrefix(f.round, records) || f.samples != 1 || f.lost != 42 {
		t.Errorf("got %d samples, %d lost and error %v in % x", f.samples, f.lost, err, f.round)
	}
	if again := r.drain(nil); len(again) > 0 {
		t.Errorf("the buffer still has % x", again)
	}
}

func TestHeldRecordsComeFirst(t *testing.T) {
	r := &ring{memory: append(make([]byte, os.Getpagesize()), "earlier later..."...)}
	control := (*unix.PerfEventMmapPage)(unsafe.Pointer(&r.memory[0]))
	control.Data_head = 8
	r.makeRoom()
	freed := control.Data_tail
	control.Data_head = 16
	if got := r.drain(r.drain(nil)); string(got) != "earlier later..." || freed != 8 {
		t.Errorf("got %q, after room was made for %d bytes", got, freed)
	}
}
