package record

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
)

// WriteError is a failure to write the recording.
type WriteError struct{ Err error }

func (e WriteError) Error() string { return fmt.Sprintf("cannot write the recording: %v", e.Err) }

// file is a perf.data that is being written.
type file struct {
	out      *os.File
	buffer   *bufio.Writer // keeps the first error
	envelope perfdata.Envelope
	round    []byte

	size, samples, lost uint64
}

func newFile(out *os.File, attr unix.PerfEventAttr) *file {
	f := &file{
		out: out, buffer: bufio.NewWriterSize(out, 64<<10),
		envelope: perfdata.Envelope{Events: []perfdata.Event{{Attr: attr}}, BuildIDs: map[string][]byte{}},
	}
	_, _ = f.buffer.Write(f.envelope.Front(0))
	return f
}

func (f *file) write(records []byte) error {
	f.size += uint64(len(records))
	if _, err := f.buffer.Write(records); err != nil {
		return WriteError{withoutPath(err)}
	}
	return nil
}

// describe writes the records that a running process would have caused when it started.
func (f *file) describe(pid int) error {
	pid = processOf(pid)
	mappings, err := Mappings(pid)
	if err != nil {
		return err
	}
	threads, err := threadsOf(pid)
	if err != nil {
		return err
	}
	stamp := perfdata.Words(0, 0) // no thread, and the time zero
	var records []byte
	for _, thread := range threads {
		records = append(records, perfdata.NameRecord(uint32(pid), uint32(thread), nameOf(thread), false, stamp)...)
	}
	for _, m := range mappings {
		f.noteBuildID(m)
		records = append(records, m.Record(stamp)...)
	}
	return f.write(records)
}

func (f *file) addRound(rings []*ring) error {
	f.round = f.round[:0]
	for _, r := range rings {
		f.round = r.drain(f.round)
	}
	if len(f.round) == 0 {
		return nil
	}
	f.note(f.round)
	f.round = append(f.round, perfdata.RoundRecord()...)
	return f.write(f.round)
}

// note counts the kernel's records, and finds build ids while the processes and their files are still there.
func (f *file) note(records []byte) {
	le := binary.LittleEndian
	for len(records) > 0 {
		size := le.Uint16(records[6:])
		switch body := records[8:size]; le.Uint32(records) {
		case unix.PERF_RECORD_SAMPLE:
			f.samples++
		case unix.PERF_RECORD_LOST:
			f.lost += le.Uint64(body[8:])
		case unix.PERF_RECORD_LOST_SAMPLES:
			f.lost += le.Uint64(body)
		case unix.PERF_RECORD_MMAP2:
			f.noteBuildID(perfdata.ParseMapping(le.Uint16(records[4:]), body))
		}
		records = records[size:]
	}
}

// noteBuildID keeps the first id of a path. The kernel gives none if it is old or the file's page is not in memory.
func (f *file) noteBuildID(m perfdata.Mapping) {
	if _, known := f.envelope.BuildIDs[m.Path]; known {
		return
	}
	if len(m.BuildID) == 0 {
		m.BuildID = buildIDOf(m)
	}
	f.envelope.BuildIDs[m.Path] = bytes.Clone(m.BuildID)
}

func (f *file) finish() error {
	// A file with no record at all would pass for one that was never finished.
	if err := f.write(perfdata.RoundRecord()); err != nil {
		return err
	}
	_, _ = f.buffer.Write(f.envelope.Back(f.size))
	err := f.buffer.Flush()
	if err == nil {
		_, err = f.out.WriteAt(f.envelope.Front(f.size), 0)
	}
	if err != nil {
		return WriteError{withoutPath(err)}
	}
	return nil
}
