package debuginfo

import (
	"errors"
	"math"

	"github.com/temper-opt/temper/internal/base/wire"
)

// writeList returns the offset of a list among the unit's new ones.
// Each list sets its own base, since Delve takes the start of the unit's first range for the default.
func (w *unitWriter) writeList(l *list, isLocations bool) uint64 {
	if l.writtenAt > 0 {
		return l.writtenAt - 1
	}
	out := &w.ranges
	if isLocations {
		out = &w.locations
	}
	if len(out.bytes) == 0 && w.version >= 5 {
		out.bytes = wire.AppendFixed(emptyLength(w.offsetSize), w.version, 2)
		out.bytes = append(out.bytes, addressSize, 0, 0, 0, 0, 0) // no segment selector, and no table of offsets
	}
	start := len(out.bytes)
	if w.version >= 5 {
		w.writeTagged(out, l, isLocations)
	} else {
		w.writePairs(out, l, isLocations)
	}
	w.task.spend((len(out.bytes) - start) / 4)
	l.writtenAt = uint64(start) + 1
	return uint64(start)
}

func (w *unitWriter) writeTagged(out *buffer, l *list, isLocations bool) {
	base := uint64(math.MaxUint64)
	for i := range l.items {
		base = min(base, l.items[i].extent[0])
	}
	if len(l.items) > 0 {
		kind := byte(itemBase)
		if !isLocations {
			kind--
		}
		out.bytes = wire.AppendFixed(append(out.bytes, kind), base, addressSize)
	}
	for _, item := range l.items {
		out.bytes = wire.AppendUnsigned(append(out.bytes, itemOffsets), item.extent[0]-base)
		out.bytes = wire.AppendUnsigned(out.bytes, item.extent[1]-base)
		if isLocations {
			w.writeLocation(out, item)
		}
	}
	if l.fallback != nil {
		out.bytes = append(out.bytes, itemDefault)
		w.writeLocation(out, listItem{expression: l.fallback})
	}
	out.bytes = append(out.bytes, itemEnd)
}

func (w *unitWriter) writePairs(out *buffer, l *list, isLocations bool) {
	if len(l.items) > 0 {
		out.bytes = appendPair(out.bytes, selectsBase, 0)
	}
	for _, item := range l.items {
		out.bytes = appendPair(out.bytes, item.extent[0], item.extent[1])
		if isLocations {
			w.writeLocation(out, item)
		}
	}
	out.bytes = appendPair(out.bytes, 0, 0)
}

func (w *unitWriter) writeLocation(out *buffer, item listItem) {
	expression := w.recode(item.expression, item.depth)
	size := uint64(len(expression.bytes))
	if w.version >= 5 {
		out.bytes = wire.AppendUnsigned(out.bytes, size)
	} else {
		out.bytes = wire.AppendFixed(out.bytes, size, 2)
		if size > math.MaxUint16 {
			w.task.fail(errors.New("an expression outgrows its list"))
		}
	}
	out.add(expression)
}

func appendPair(b []byte, first, second uint64) []byte {
	return wire.AppendFixed(wire.AppendFixed(b, first, addressSize), second, addressSize)
}
