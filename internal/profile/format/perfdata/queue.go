package perfdata

import (
	"cmp"
	"math"
	"slices"
)

// When this much is waiting, the older half is let through. The limits come to about 30 MB, which is
// what 60 processors' buffers hold. They matter for files with no rounds, and for very large machines.
const (
	maxSamples   = 1 << 18
	maxAddresses = 2 << 20
	maxChanges   = 1 << 16
)

// queue sets each sample against the mappings of its time. A recorder empties one processor's buffer after
// another, so a sample may come before the mapping that it is in, or after that mapping was replaced.
type queue struct {
	tally
	samples          []sample
	addresses, spare []uint64
	changes          []change
	// Nothing still to come is older than settled, the latest time of the round before this one.
	latest, settled uint64
}

// hasTime is false for the records that describe what was there before the recording began.
func hasTime(time uint64) bool { return time != 0 && time != math.MaxUint64 }

// addSample takes a sample whose addresses are the last in the queue.
func (q *queue) addSample(s *sample) error {
	if !hasTime(s.time) {
		q.add(s, s.addresses(q.addresses))
		q.addresses = q.addresses[:s.first]
		return nil
	}
	q.samples = append(q.samples, *s)
	q.latest = max(q.latest, s.time)
	if len(q.samples) < maxSamples && len(q.addresses) < maxAddresses {
		return nil
	}
	q.sortSamples()
	return q.flush(q.samples[len(q.samples)/2].time)
}

func (q *queue) addChange(c change) error {
	if !hasTime(c.time) {
		return q.processes.apply(&c)
	}
	q.changes = append(q.changes, c)
	q.latest = max(q.latest, c.time)
	if len(q.changes) < maxChanges {
		return nil
	}
	q.sortChanges()
	return q.flush(q.changes[len(q.changes)/2].time)
}

func (q *queue) finishRound() error {
	limit := q.settled
	q.settled = q.latest
	return q.flush(limit)
}

func (q *queue) sortSamples() {
	slices.SortFunc(q.samples, func(a, b sample) int { return cmp.Compare(a.time, b.time) })
}

func (q *queue) sortChanges() {
	slices.SortStableFunc(q.changes, func(a, b change) int { return cmp.Compare(a.time, b.time) })
}

// flush lets everything up to a time through. The order of samples matters only against changes, which are rare.
func (q *queue) flush(limit uint64) error {
	q.sortChanges()
	if len(q.changes) > 0 && q.changes[0].time <= limit {
		q.sortSamples()
	}
	samples, applied := q.samples, 0
	for ; applied < len(q.changes) && q.changes[applied].time <= limit; applied++ {
		c := &q.changes[applied]
		for ; len(samples) > 0 && samples[0].time < c.time; samples = samples[1:] {
			q.add(&samples[0], samples[0].addresses(q.addresses))
		}
		if err := q.processes.apply(c); err != nil {
			return err
		}
	}
	q.changes = slices.Delete(q.changes, 0, applied)

	kept, keptAddresses := q.samples[:0], q.spare[:0]
	for i := range samples {
		s := &samples[i]
		addresses := s.addresses(q.addresses)
		if s.time <= limit {
			q.add(s, addresses)
			continue
		}
		s.first = uint32(len(keptAddresses))
		kept = append(kept, *s)
		keptAddresses = append(keptAddresses, addresses...)
	}
	q.samples = kept
	q.addresses, q.spare = keptAddresses, q.addresses
	return nil
}
