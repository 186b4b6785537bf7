package debuginfo

import (
	"debug/dwarf"
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
)

// The attributes of an entry in an index of names, from section 6.1.1 of DWARF 5.
const (
	indexUnit     dwarf.Attr = 1
	indexTypeUnit dwarf.Attr = 2
	indexEntry    dwarf.Attr = 3
	indexParent   dwarf.Attr = 4
)

// A nameIndex is one table of .debug_names. Its names and their hashes stay, and each twin gets a place in the pool.
type nameIndex struct {
	format
	*assembly
	// front is all that precedes the pool. lists is the part of it that has each name's offset in the pool.
	front, lists []byte
	oldPool      []byte
	compiled     []*part
	types        []*part
	shapes       map[uint64][]field

	pool        buffer
	poolOffsets map[uint64]uint64
}

func (a *assembly) updateNameIndexes(old []byte) (out []byte, err error) {
	if a.hasSplitTypes() {
		return nil, errSplitTypes()
	}
	for section := (wire.Reader{Data: slices.Clone(old)}); section.Left() > 0; {
		r, offsetSize := readSized(&section)
		x := &nameIndex{assembly: a, format: format{offsetSize: offsetSize}, poolOffsets: map[uint64]uint64{}}
		if !x.readFront(&r) || !x.writePool() {
			return nil, errDamagedIndex()
		}
		out = append(out, finishSized(slices.Concat(x.front, x.pool.bytes))...)
	}
	return out, nil
}

// readFront also gives the lists of units their new offsets.
func (x *nameIndex) readFront(r *wire.Reader) bool {
	x.version = r.Fixed(2)
	r.Bytes(2)
	units, types, foreignTypes := r.Fixed(4), r.Fixed(4), r.Fixed(4)
	buckets, names, shapesSize := r.Fixed(4), r.Fixed(4), r.Fixed(4)
	r.Bytes((r.Fixed(4) + 3) &^ 3) // the vendor's text
	x.compiled = x.moveUnits(r, units)
	x.types = x.moveUnits(r, types)
	r.Bytes(8*foreignTypes + 4*buckets)
	if buckets > 0 {
		r.Bytes(4 * names) // their hashes
	}
	r.Bytes(names * uint64(x.offsetSize)) // their strings
	x.lists = r.Bytes(names * uint64(x.offsetSize))
	x.readShapes(wire.Reader{Data: r.Bytes(shapesSize)})
	x.front, x.oldPool = r.Data[:r.At], r.Data[r.At:]
	return !r.Failed() && x.version == 5
}

func (x *nameIndex) moveUnits(r *wire.Reader, count uint64) (parts []*part) {
	for range min(count, uint64(r.Left())) {
		place := r.Data[r.At:]
		p := x.partAt(r, r.Fixed(x.offsetSize))
		if r.Failed() {
			return nil
		}
		putFixed(place, p.at, x.offsetSize)
		parts = append(parts, p)
	}
	return parts
}

func (x *nameIndex) readShapes(r wire.Reader) {
	x.shapes = map[uint64][]field{}
	for code := r.Unsigned(); code != 0; code = r.Unsigned() {
		r.Unsigned() // the tag
		x.shapes[code] = []field{}
		for len(x.shapes[code]) < maxAttributes {
			f := field{name: dwarf.Attr(r.Unsigned()), form: form(uint32(r.Unsigned()))}
			if f == (field{}) {
				break
			}
			x.shapes[code] = append(x.shapes[code], f)
		}
	}
}

func (x *nameIndex) writePool() bool {
	for lists := (wire.Reader{Data: x.lists}); lists.Left() > 0; {
		place := lists.Data[lists.At:]
		r := readerAt(x.oldPool, lists.Fixed(x.offsetSize))
		putFixed(place, uint64(len(x.pool.bytes)), x.offsetSize)
		for x.copyEntry(&r) {
		}
		x.pool.bytes = append(x.pool.bytes, 0)
		if r.Failed() {
			return false
		}
	}
	for i := range x.pool.links {
		x.pool.settle(&x.pool.links[i], x.poolOffsets[x.pool.links[i].value])
	}
	return true
}

// copyEntry writes an entry of a name's list, and one for each of its twins. It reports whether there was one.
func (x *nameIndex) copyEntry(r *wire.Reader) bool {
	at := uint64(r.At)
	code := r.Unsigned()
	if code == 0 {
		return false
	}
	e := entry{}
	for _, f := range x.shapes[code] {
		a := attribute{name: f.name, form: f.form}
		x.readValue(r, &a)
		e.attributes = append(e.attributes, a)
	}
	x.poolOffsets[at] = uint64(len(x.pool.bytes))
	offset, home := e.find(indexEntry), x.homeOf(&e)
	var offsets []uint64
	if offset != nil && home != nil {
		offsets = append([]uint64{home.offsets.moved(offset.value)}, home.twins[offset.value]...)
	} else {
		x.writeEntry(code, &e)
	}
	for _, now := range offsets {
		offset.value = now
		x.writeEntry(code, &e)
	}
	isNarrow := offset != nil && x.fixedSize(offset.form) > 0 && x.fixedSize(offset.form) < 4
	if x.shapes[code] == nil || isNarrow || x.work.spend((1+len(e.attributes))*(1+len(offsets))) != nil {
		r.Fail()
	}
	return true
}

// homeOf returns the unit of an entry, or nil for one in another file.
func (x *nameIndex) homeOf(e *entry) *part {
	parts, number := x.compiled, uint64(0)
	if a := e.find(indexTypeUnit); a != nil {
		parts, number = x.types, a.value
	} else if a := e.find(indexUnit); a != nil {
		number = a.value
	}
	if number >= uint64(len(parts)) || parts[number].old.isSkeleton() && parts[number].old.joined == nil {
		return nil
	}
	return parts[number]
}

func (x *nameIndex) writeEntry(code uint64, e *entry) {
	x.pool.bytes = wire.AppendUnsigned(x.pool.bytes, code)
	for i := range e.attributes {
		if a := &e.attributes[i]; a.name == indexParent && a.form == formRef4 {
			x.pool.addLink(toOwnEntry, a.value, 4)
		} else {
			x.pool.bytes = x.appendValue(x.pool.bytes, a)
		}
	}
}
