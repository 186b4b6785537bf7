package debuginfo

import (
	"errors"

	"github.com/temper-opt/temper/internal/base/wire"
)

// A list holds ranges or locations. Several attributes may share one.
type list struct {
	items []listItem
	// fallback is the location wherever no item applies, if there is one.
	fallback []byte
	// writtenAt is one more than the list's offset among the unit's new ones, once it has one.
	writtenAt uint64
}

type listItem struct {
	extent
	expression []byte
	depth      depth
}

// depth says how far the stack pointer and the frame base are below those that an expression assumes.
type depth struct{ stack, frameBase uint8 }

func (l *list) isEmpty() bool { return len(l.items) == 0 && l.fallback == nil }

// The kinds of item in a location list of DWARF 5. Range lists have no default, so their later kinds are one less.
const (
	itemEnd         = 0
	itemBaseIndex   = 1
	itemIndexes     = 2
	itemIndexLength = 3
	itemOffsets     = 4
	itemDefault     = 5
	itemBase        = 6
	itemAddresses   = 7
	itemLength      = 8
	itemViews       = 9 // GCC's
)

// selectsBase stands for the start of an item before DWARF 5, if its end is the base of those that follow.
const selectsBase = ^uint64(0)

func (f format) rangeSection() string {
	if f.version < 5 {
		return rangeSection
	}
	return rangeListSection
}

func (f format) locationSection() string {
	if f.version < 5 {
		return locationSection
	}
	return locationListSection
}

// A listReader reads one list, and leaves out the code that the linker has discarded.
type listReader struct {
	*unit
	task        *task
	bytes       wire.Reader
	isLocations bool
	base        uint64
	list        *list
}

func (u *unit) readRanges(t *task, a *attribute) *list {
	offset := u.listOffset(t, a, u.rangeSection(), u.rangeBase)
	if u.version < 5 {
		offset += u.rangeBase // only a split unit has one
	}
	r := listReader{unit: u, task: t, bytes: readerAt(u.home[u.rangeSection()], offset)}
	return r.read()
}

func (u *unit) readLocations(t *task, a *attribute) *list {
	offset := u.listOffset(t, a, u.locationSection(), u.locationBase)
	r := listReader{unit: u, task: t, bytes: readerAt(u.home[u.locationSection()], offset), isLocations: true}
	return r.read()
}

func (u *unit) listOffset(t *task, a *attribute, section string, base uint64) uint64 {
	if a.form == formLocationsIndex || a.form == formRangesIndex {
		return base + u.indexed(t, section, base, a.value, u.offsetSize)
	}
	return a.value
}

func (r *listReader) read() *list {
	r.list, r.base = &list{}, r.unit.base
	start := r.bytes.At
	if r.version >= 5 || r.isSplit && r.isLocations {
		for r.readTagged() {
		}
	} else {
		for r.readPair() {
		}
	}
	if r.bytes.Failed() {
		r.task.fail(errors.New("a list of ranges or locations is damaged"))
	}
	r.task.spend(r.bytes.At - start)
	return r.list
}

// readPair reads an item of DWARF 4 or earlier, and reports whether more follow.
func (r *listReader) readPair() bool {
	first, second := r.bytes.Fixed(addressSize), r.bytes.Fixed(addressSize)
	switch {
	case first == 0 && second == 0:
		return false
	case first == selectsBase:
		r.base = second
	default:
		r.addOffsets(first, second)
	}
	return true
}

// readTagged reads an item that starts with its kind, and reports whether more follow.
func (r *listReader) readTagged() bool {
	kind := r.bytes.Byte()
	if !r.isLocations && kind >= itemDefault {
		kind++
	}
	switch kind {
	case itemEnd:
		return false
	case itemBaseIndex:
		r.base = r.indexedAddress()
	case itemBase:
		r.base = r.bytes.Fixed(addressSize)
	case itemIndexes:
		r.add(r.indexedAddress(), r.indexedAddress())
	case itemIndexLength:
		start := r.indexedAddress()
		r.add(start, start+r.distance())
	case itemOffsets:
		r.addOffsets(r.distance(), r.distance())
	case itemDefault:
		r.list.fallback = r.expression()
	case itemAddresses:
		r.add(r.bytes.Fixed(addressSize), r.bytes.Fixed(addressSize))
	case itemLength:
		start := r.bytes.Fixed(addressSize)
		r.add(start, start+r.distance())
	case itemViews:
		r.bytes.Unsigned()
		r.bytes.Unsigned()
	default:
		r.bytes.Fail()
	}
	return true
}

func (r *listReader) indexedAddress() uint64 { return r.addressAt(r.task, r.bytes.Unsigned()) }

func (r *listReader) distance() uint64 {
	if r.version < 5 {
		return r.bytes.Fixed(4)
	}
	return r.bytes.Unsigned()
}

func (r *listReader) expression() []byte {
	switch {
	case !r.isLocations:
		return nil
	case r.version < 5:
		return r.bytes.Bytes(r.bytes.Fixed(2))
	}
	return r.bytes.Bytes(r.bytes.Unsigned())
}

func (r *listReader) addOffsets(start, end uint64) {
	if r.base >= addressLimit {
		r.add(r.base, r.base) // the sums could wrap around to real addresses
	} else {
		r.add(r.base+start, r.base+end)
	}
}

func (r *listReader) add(start, end uint64) {
	item := listItem{extent: extent{start, end}, expression: r.expression()}
	if !isDiscarded(start) && start <= end {
		r.list.items = append(r.list.items, item)
	}
}
