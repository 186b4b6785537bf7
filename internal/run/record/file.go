package record

import (
	"bufio"
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/profile/modulename"
	"github.com/temper-opt/temper/internal/run/proctree"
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

// describe writes the records that a running process and its descendants would have caused when they started.
func (f *file) describe(s *session, root int) error {
	ids := buildIDs{}
	for pid := range s.eachProcess(root) {
		mappings, err := mappingsWith(ids, pid)
		if err != nil && pid == root {
			return err
		}
		for _, m := range mappings { // none for a descendant that has ended or is another user's
			f.noteBuildID(m)
		}
		if err := f.write(description(pid, proctree.Threads(pid), mappings)); err != nil {
			return err
		}
	}
	return nil
}

// description returns the records of a process that was there before the sampling began.
func description(pid int, threads []int, mappings []perfdata.Mapping) (records []byte) {
	if len(mappings) == 0 {
		return nil
	}
	stamp := noStamp()
	for _, thread := range threads {
		if thread != pid {
			records = append(records, perfdata.ThreadRecord(uint32(pid), uint32(thread), stamp)...)
		}
		name := proctree.Name(thread)
		records = append(records, perfdata.NameRecord(uint32(pid), uint32(thread), name, false, stamp)...)
	}
	for _, m := range mappings {
		records = append(records, m.Record(stamp)...)
	}
	return records
}

// noStamp ends a record of ours: with no thread, and the time zero.
func noStamp() []byte { return perfdata.Words(0, 0) }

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
	for r := range eachRecord(records) {
		f.lost += r.lost()
		switch r.kind() {
		case unix.PERF_RECORD_SAMPLE:
			f.samples++
		case unix.PERF_RECORD_MMAP2:
			f.noteBuildID(perfdata.ParseMapping(r.misc(), r.body()))
		}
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

// emulator returns the path of a known emulator among the files that were mapped, if there is one.
func (f *file) emulator() string {
	for _, path := range slices.Sorted(maps.Keys(f.envelope.BuildIDs)) {
		if modulename.IsEmulator(path) {
			return path
		}
	}
	return ""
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
