// Package perfdata reads the recordings of Linux's perf as streams, and writes them.
package perfdata

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile"
)

// Matches reports whether a file that starts with head is a perf.data, even of a kind that [Read] refuses.
func Matches(head []byte) bool {
	start := string(head[:min(len(head), len(magic))])
	return start == magic || start == bigEndianMagic || start == oldMagic
}

// Read sums up a recording in one pass. Its errors continue a sentence that starts with the file's name.
func Read(ctx context.Context, r io.Reader) (*profile.Recording, error) {
	d := newDecoder()
	d.in = newInput(ctx, r)
	if err := d.readAll(ctx); err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, err
	}
	return &profile.Recording{
		Samples:  d.samples,
		Branches: d.branches,
		Events:   d.events.sampledNames(),
		Modules:  d.modules.finish(),
	}, nil
}

// untilEOF is the end of the records in pipe form.
const untilEOF = math.MaxUint64

type decoder struct {
	in       *input
	end      uint64 // of the records
	recordAt uint64 // the offset of the latest record of the file itself

	events            events
	modules           *modules
	queue             queue
	samples, branches uint64
	trace             traceKind // of the processor's own trace, which is skipped
}

func newDecoder() *decoder {
	modules := newModules()
	return &decoder{end: untilEOF, modules: modules, queue: queue{tally: tally{processes: newProcesses(modules)}}}
}

func (d *decoder) readAll(ctx context.Context) error {
	features, err := d.readHeader()
	if err != nil {
		return err
	}
	first, err := d.nextCompressed()
	switch {
	case err == nil:
		if err := d.readCompressed(ctx, first); err != nil {
			return err
		}
	case !errors.Is(err, io.EOF):
		return err
	}
	if len(d.events.all) == 0 {
		return truncation(d.in.offset)
	}
	if err := d.queue.flush(math.MaxUint64); err != nil {
		return err
	}
	return cmp.Or(d.readFeatures(features), d.checkHasMoreThanTrace())
}

// nextCompressed handles the file's records up to a compressed one, and returns that one's data, or io.EOF.
func (d *decoder) nextCompressed() ([]byte, error) {
	for d.in.offset < d.end {
		d.recordAt = d.in.offset
		r, err := d.in.record()
		switch {
		case err != nil && d.end != untilEOF && errors.Is(err, io.EOF):
			return nil, truncation(d.in.offset)
		case err != nil:
			return nil, err
		case r.kind == recordCompressed:
			return r.body, nil
		case r.kind == recordCompressed2:
			f := fields{rest: r.body}
			data := f.bytes(f.u64())
			return data, d.complete(&f, "a compressed record")
		}
		if err := d.handle(r, d.in); err != nil {
			return nil, err
		}
	}
	if d.in.offset > d.end {
		return nil, damaged(d.recordAt, "a record runs past the end of the records")
	}
	return nil, io.EOF
}

// handle takes in a record, and skips any payload that follows it in from.
func (d *decoder) handle(r record, from *input) error {
	f := fields{rest: r.body}
	switch r.kind {
	case unix.PERF_RECORD_SAMPLE:
		return d.readSample(r)
	case unix.PERF_RECORD_MMAP, unix.PERF_RECORD_MMAP2,
		unix.PERF_RECORD_COMM, unix.PERF_RECORD_FORK, unix.PERF_RECORD_EXIT:
		return cmp.Or(d.readChange(r), d.checkLimits())
	case recordFinishedRound:
		return d.queue.finishRound()
	case recordAttr:
		attr := takeAttr(&f)
		d.events.add(attr, f.rest)
	case recordEventUpdate:
		kind := f.u64()
		e := d.events.withID(f.u64())
		if kind == updateName && e != nil {
			e.name = cString(f.rest)
		}
	case recordFeature:
		d.readFeature(f.u64(), &f)
	case recordBuildID:
		d.readBuildID(r.misc, &f)
	case recordTracingData:
		return from.skip(uint64(f.u32()))
	case recordAuxTraceInfo:
		d.trace = traceKind(f.u32())
	case recordAuxTrace:
		return from.skip(f.u64())
	}
	return cmp.Or(d.complete(&f, "a record"), d.checkLimits())
}

func (d *decoder) complete(f *fields, what string) error {
	if f.short {
		return damaged(d.recordAt, fmt.Sprintf("%s is too short for its contents", what))
	}
	return nil
}
