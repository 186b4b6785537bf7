package perfdata

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"
)

type section struct{ offset, size uint64 }

func takeSection(f *fields) section { return section{f.u64(), f.u64()} }

func (s section) within(b []byte) ([]byte, bool) {
	f := fields{rest: b}
	f.bytes(s.offset)
	content := f.bytes(s.size)
	return content, s.size == 0 || !f.short
}

// readHeader reads up to the first record, and returns the features that follow the last.
func (d *decoder) readHeader() (features []uint64, err error) {
	head, err := d.in.take(pipeHeaderSize)
	if err != nil {
		return nil, err
	}
	switch start, size := string(head[:len(magic)]), word(head, 1); {
	case start == bigEndianMagic:
		return nil, errors.New("was recorded on a big-endian machine, and Temper takes only little-endian programs")
	case start == oldMagic:
		return nil, errors.New("is in the format of perf before 3.4; record it with a newer perf")
	case start != magic:
		return nil, errors.New("is not a perf.data file")
	case size == pipeHeaderSize:
		return nil, nil
	case size < fileHeaderSize:
		return nil, damaged(uint64(len(magic)), fmt.Sprintf("the header claims %d bytes", size))
	}
	rest, err := d.in.take(fileHeaderSize - pipeHeaderSize)
	if err != nil {
		return nil, err
	}
	f := fields{rest: rest}
	attrSize := f.u64()
	attrs := takeSection(&f)
	data := takeSection(&f)
	f.bytes(sectionSize) // event types, long unused
	for feature := range 8 * len(f.rest) {
		if f.rest[feature/8]>>(feature%8)&1 != 0 {
			features = append(features, uint64(feature))
		}
	}
	d.end = data.offset + data.size
	switch {
	case slices.Contains(features, featureDirectory):
		return nil, errors.New("is part of a folder that perf record --threads wrote; record without --threads")
	case data.size == 0:
		return nil, errors.New("was never finished: its recorder was killed or is still running; " +
			"end perf record with Ctrl-C")
	case data.offset < fileHeaderSize || d.end < data.offset || d.end == untilEOF:
		return nil, damaged(pipeHeaderSize, "the header misplaces the records")
	case attrs.offset >= d.end:
		return nil, errors.New("describes its events only after their samples, as perf inject does with a pipe; " +
			"give the pipe form instead")
	}
	tables, err := d.in.take(data.offset - fileHeaderSize)
	if err != nil {
		return nil, err
	}
	return features, d.readAttrs(slices.Concat(head, rest, tables), attrs, attrSize)
}

// readAttrs finds the events in front, which is the file up to its first record.
func (d *decoder) readAttrs(front []byte, attrs section, attrSize uint64) error {
	table, ok := attrs.within(front)
	if !ok || attrSize < unix.PERF_ATTR_SIZE_VER0+sectionSize || attrSize > attrs.size || attrs.size%attrSize != 0 {
		return damaged(pipeHeaderSize, "the header misplaces the events")
	}
	idBytes := 0
	for entry := range slices.Chunk(table, int(attrSize)) {
		f := fields{rest: entry}
		attr := f.bytes(attrSize - sectionSize)
		ids, ok := takeSection(&f).within(front)
		idBytes += len(ids)
		if !ok || idBytes > len(front) {
			return damaged(attrs.offset, "an event misplaces its ids")
		}
		d.events.add(attr, ids)
		if err := d.checkLimits(); err != nil {
			return err
		}
	}
	return nil
}

// readFeatures reads to the end of the last section, so that a file torn anywhere is noticed.
func (d *decoder) readFeatures(features []uint64) error {
	table, err := d.in.take(uint64(len(features)) * sectionSize)
	if err != nil {
		return err
	}
	f := fields{rest: table}
	sections := map[uint64]section{}
	for _, feature := range features {
		sections[feature] = takeSection(&f)
	}
	byOffset := func(a, b uint64) int { return cmp.Compare(sections[a].offset, sections[b].offset) }
	slices.SortStableFunc(features, byOffset)
	for _, feature := range features {
		if err := d.readSection(feature, sections[feature]); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) readSection(feature uint64, s section) error {
	if s.size == 0 {
		return nil
	}
	if s.offset < d.in.offset {
		return damaged(d.end, "the sections after the records overlap")
	}
	if err := d.in.skip(s.offset - d.in.offset); err != nil {
		return err
	}
	if feature != featureBuildID && feature != featureEventDesc {
		return d.in.skip(s.size)
	}
	content, err := d.in.take(s.size)
	if err != nil {
		return err
	}
	f := fields{rest: content}
	d.recordAt = s.offset
	d.readFeature(feature, &f)
	return d.complete(&f, "a section")
}

func (d *decoder) readFeature(feature uint64, f *fields) {
	switch feature {
	case featureBuildID:
		for len(f.rest) > 0 {
			header := f.u64()
			entry := fields{rest: f.bytes(header>>48 - recordHeaderSize)}
			d.readBuildID(uint16(header>>32), &entry)
			f.short = f.short || entry.short
		}
	case featureEventDesc:
		count := f.u32()
		attrSize := f.u32()
		for i := range min(int(count), len(d.events.all)) {
			f.bytes(uint64(attrSize))
			ids := f.u32()
			d.events.all[i].name = cString(f.bytes(uint64(f.u32())))
			f.array(uint64(ids), 8)
		}
	}
}

func (d *decoder) readBuildID(misc uint16, f *fields) {
	f.u32() // the machine
	id := f.bytes(maxBuildID)
	size := f.u32() & 0xff
	if f.short || isGuest(misc) {
		return
	}
	if misc&miscBuildIDSize != 0 {
		id = id[:min(size, maxBuildID)]
	}
	d.modules.declareBuildID(cString(f.rest), id)
}
