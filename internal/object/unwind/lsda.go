package unwind

import (
	"errors"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// LSDA is a function's exception table, in the form that C, C++, Rust, Ada and Objective-C share.
// One with no call sites is not the same as none: it makes every exception fatal.
type LSDA struct {
	Sites []CallSite
	Handlers
	// NamesPadBase says that landing pads count from an LPStart field, and not from the FDE's start.
	NamesPadBase bool

	siteEncoding encoding
}

// CallSite says what happens when the code from Start up to End throws.
type CallSite struct {
	Start, End uint64
	Pad        uint64 // zero for none
	Action     uint64 // one more than an offset in the action table; zero for cleanup only
}

// Handlers is the part of an exception table that holds no code address.
type Handlers struct {
	Actions        []byte
	Types          []uint64 // type number n is Types[n-1]
	Specifications []byte

	typeEncoding encoding
}

// Any number of FDEs may share one table, so what each reads of it is bounded.
const (
	maxHandlers   = 64 << 10 // bytes; a catch clause takes about seven
	maxEmptySites = 64       // besides one for each byte of code
)

// ErrUnknownLSDA is the reason why an exception table cannot be rebuilt.
var ErrUnknownLSDA = errors.New("an exception table that is damaged or not understood")

// LSDA reads the exception table of an FDE that has one.
func (f *Frames) LSDA(fde *FDE) (*LSDA, error) {
	c := newCursor(f.img.From(fde.LSDA), fde.LSDA, 0)
	table, padBase, typesEnd := &LSDA{}, fde.Start, 0
	if e := encoding(c.Byte()); e != omitted {
		padBase, table.NamesPadBase = c.pointer(e), true
		if e&^(formatBit|baseBits) != 0 {
			c.Fail()
		}
	}
	if table.typeEncoding = encoding(c.Byte()); table.typeEncoding != omitted {
		distance := c.Count()
		typesEnd = c.At + distance
	}
	siteEncoding, size := encoding(c.Byte()), c.Count()
	actionsAt, previous := c.At+size, fde.Start
	table.siteEncoding = siteEncoding
	if siteEncoding != uleb128 && siteEncoding != udata4 && siteEncoding != sdata4 {
		return nil, ErrUnknownLSDA
	}
	// Clang's tables for the sections of one function share their actions, so each claims to run on over the next.
	sitesEnd := actionsAt
	if i, _ := slices.BinarySearch(f.lsdas, fde.LSDA+1); i < len(f.lsdas) && f.lsdas[i] < fde.LSDA+uint64(actionsAt) {
		sitesEnd = int(f.lsdas[i] - fde.LSDA)
	}
	const shortestSite = 4 // anything less is padding
	for left := f.codeSize(fde) + maxEmptySites; c.At+shortestSite <= sitesEnd && !c.Failed(); left-- {
		if left == 0 {
			return nil, ErrUnknownLSDA
		}
		site := CallSite{Start: fde.Start + c.number(siteEncoding)}
		site.End = site.Start + c.number(siteEncoding)
		if pad := c.number(siteEncoding); pad != 0 {
			site.Pad = padBase + pad
		}
		site.Action = c.Unsigned()
		if site.Start < previous || site.End < site.Start || site.End > fde.End {
			if sitesEnd < actionsAt {
				break // the table of an empty section, whose FDE the linker dropped
			}
			c.Fail()
		}
		if previous = site.End; site.End > site.Start {
			table.Sites = append(table.Sites, site)
		}
	}
	end := table.readHandlers(&c, actionsAt, typesEnd)
	isStray := func(typeInfo uint64) bool { return typeInfo > elfimage.AddressLimit }
	if c.Failed() || slices.ContainsFunc(table.Types, isStray) || len(f.img.RelocationsIn(fde.LSDA, fde.LSDA+uint64(end))) > 0 {
		return nil, ErrUnknownLSDA
	}
	return table, nil
}

// codeSize returns how many of an FDE's bytes are in the file.
func (f *Frames) codeSize(fde *FDE) uint64 {
	return min(fde.End-fde.Start, uint64(len(f.img.From(fde.Start))))
}

// readHandlers takes as much of the action, type and specification tables as the call sites reach, since none
// stores its length. It returns the offset of the last byte read.
func (t *LSDA) readHandlers(c *cursor, actionsAt, typesEnd int) (end int) {
	actionsEnd, specificationsEnd, types := actionsAt, typesEnd, uint64(0)
	seen, listed := map[int]bool{}, 0
	for _, site := range t.Sites {
		for at := actionsAt + int(site.Action) - 1; site.Action != 0 && !seen[at] && !c.Failed(); {
			if seen[at], c.At = true, at; at < actionsAt || at-actionsAt > maxHandlers {
				c.Fail()
			}
			filter := c.Signed()
			linkAt := c.At
			link := c.Signed()
			actionsEnd, types = max(actionsEnd, c.At), max(types, uint64(max(filter, 0)))
			// Rust marks a call that must not unwind with a filter whose list it does not always write.
			if filter < 0 && t.typeEncoding != omitted {
				c.At = typesEnd - int(filter) - 1
				for n := c.Unsigned(); n != 0; n = c.Unsigned() {
					if types, listed = max(types, n), listed+1; listed > maxHandlers {
						c.Fail()
					}
				}
				specificationsEnd = max(specificationsEnd, c.At)
			}
			if link != 0 {
				at = linkAt + int(link)
			}
		}
	}
	size := uint64(t.typeEncoding.size())
	if c.Failed() || types > 0 && (size == 0 || types > uint64(typesEnd)/size) ||
		uint64(actionsEnd-actionsAt+specificationsEnd-typesEnd)+types*size > maxHandlers {
		c.Fail()
		return 0
	}
	t.Actions, t.Specifications = c.Data[actionsAt:actionsEnd], c.Data[typesEnd:specificationsEnd]
	for n := range types {
		c.At = typesEnd - int((n+1)*size)
		t.Types = append(t.Types, c.pointer(t.typeEncoding))
	}
	return max(actionsEnd, specificationsEnd)
}

// From returns the call sites that end after addr.
func (t *LSDA) From(addr uint64) []CallSite {
	return t.Sites[sort.Search(len(t.Sites), func(i int) bool { return t.Sites[i].End > addr }):]
}

// Agrees reports whether two tables give the same meaning to each action that both have.
// Each was read only as far as its own call sites reach, so one may be longer.
func (h *Handlers) Agrees(other *Handlers) bool {
	bothHaveTypes := h.typeEncoding != omitted && other.typeEncoding != omitted
	return startAlike(h.Actions, other.Actions) && startAlike(h.Specifications, other.Specifications) &&
		startAlike(h.Types, other.Types) && (!bothHaveTypes || h.typeEncoding == other.typeEncoding)
}

func startAlike[T comparable](a, b []T) bool {
	n := min(len(a), len(b))
	return slices.Equal(a[:n], b[:n])
}
