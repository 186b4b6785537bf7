package unwind

import (
	"errors"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/wire"
)

// LSDA is a function's exception table, in the form that C, C++, Rust, Ada and Objective-C share.
// One with no call sites is not the same as none: it makes every exception fatal.
type LSDA struct {
	Sites []CallSite
	Handlers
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
		if padBase = c.pointer(e); e&^(formatBit|baseBits) != 0 {
			c.Fail()
		}
	}
	if table.typeEncoding = encoding(c.Byte()); table.typeEncoding != omitted {
		distance := c.Count()
		typesEnd = c.At + distance
	}
	siteEncoding, size := encoding(c.Byte()), c.Count()
	actionsAt, previous := c.At+size, fde.Start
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
		if site.Start < previous || site.End < site.Start || site.End > fde.End || siteEncoding&^formatBit != 0 {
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
	if c.Failed() || len(f.img.RelocationsIn(fde.LSDA, fde.LSDA+uint64(end))) > 0 {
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

// Indirect reports whether Types holds the addresses of slots that point to the types.
func (h *Handlers) Indirect() bool { return h.typeEncoding&^(formatBit|baseBits) != 0 }

// appendLSDA appends the table of the code at start to b, which is loaded at addr.
func appendLSDA(b []byte, addr, start uint64, t *LSDA) []byte {
	// Landing pads may lie in another piece of the function, so the table names its own base for them.
	padBase, hasActions := ^uint64(0), false
	for _, site := range t.Sites {
		if hasActions = hasActions || site.Action != 0; site.Pad != 0 {
			padBase = min(padBase, site.Pad-1)
		}
	}
	if padBase == ^uint64(0) {
		b = append(b, byte(omitted))
	} else {
		b = appendPointer(append(b, byte(pcrel|sdata4)), addr, pcrel|sdata4, padBase)
	}

	var sites []byte
	for _, site := range t.Sites {
		if site.Pad != 0 {
			site.Pad -= padBase
		}
		for _, field := range []uint64{site.Start - start, site.End - site.Start, site.Pad, site.Action} {
			sites = wire.AppendUnsigned(sites, field)
		}
	}
	body := wire.AppendText([]byte{byte(uleb128)}, string(sites))
	if hasActions {
		body = append(body, t.Actions...)
	}
	if !hasActions || t.typeEncoding == omitted {
		return append(append(b, byte(omitted)), body...)
	}
	b = wire.AppendUnsigned(append(b, byte(t.typeEncoding)), uint64(len(body)+len(t.Types)*t.typeEncoding.size()))
	b = append(b, body...)
	for _, typeInfo := range slices.Backward(t.Types) {
		b = appendPointer(b, addr, t.typeEncoding, typeInfo)
	}
	return append(b, t.Specifications...)
}
