package unwind

import (
	"errors"
	"slices"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// Any number of FDEs may share one table, so what each reads of it is bounded.
const (
	maxHandlers   = 64 << 10 // bytes; a catch clause takes about seven
	maxEmptySites = 64       // besides one for each byte of code
)

// ErrUnknownLSDA is the reason why an exception table cannot be rebuilt.
var ErrUnknownLSDA = errors.New("an exception table that is damaged or not understood")

// LSDA reads the exception table of an FDE that has one.
func (f *Frames) LSDA(fde *FDE) (*LSDA, error) {
	r := lsdaReader{cursor: newCursor(f.img.From(fde.LSDA), fde.LSDA, 0), fde: fde, table: &LSDA{}}
	r.readHeader()
	if e := r.table.siteEncoding; e != uleb128 && e != udata4 && e != sdata4 {
		return nil, ErrUnknownLSDA
	}
	// Clang's tables for the sections of one function share their actions, so each claims to run on over the next.
	sitesEnd := r.actionsAt
	next, _ := slices.BinarySearch(f.lsdas, fde.LSDA+1)
	if next < len(f.lsdas) && f.lsdas[next] < fde.LSDA+uint64(r.actionsAt) {
		sitesEnd = int(f.lsdas[next] - fde.LSDA)
	}
	r.readSites(sitesEnd, f.codeSize(fde)+maxEmptySites)
	end := r.readHandlers()
	isStray := func(typeInfo uint64) bool { return typeInfo > elfimage.AddressLimit }
	if r.Failed() || slices.ContainsFunc(r.table.Types, isStray) {
		return nil, ErrUnknownLSDA
	}
	if len(f.img.RelocationsIn(fde.LSDA, fde.LSDA+uint64(end))) > 0 {
		return nil, ErrUnknownLSDA
	}
	return r.table, nil
}

// codeSize returns how many of an FDE's bytes are in the file.
func (f *Frames) codeSize(fde *FDE) uint64 {
	return min(fde.End-fde.Start, uint64(len(f.img.From(fde.Start))))
}

// lsdaReader reads one exception table. Its offsets count from the table's start.
type lsdaReader struct {
	cursor
	fde   *FDE
	table *LSDA

	padBase uint64
	// The types count down from typesEnd, and the specifications follow it.
	actionsAt, typesEnd int

	// The rest says how far the call sites reach into the tables that store no length.
	actionsEnd, specificationsEnd int
	types                         uint64
	listed                        int // the types in all specifications
}

func (r *lsdaReader) readHeader() {
	r.padBase = r.fde.Start
	padEncoding := encoding(r.Byte())
	if padEncoding != omitted {
		r.padBase = r.pointer(padEncoding)
		r.table.NamesPadBase = true
		if padEncoding&^(formatBits|baseBits) != 0 {
			r.Fail()
		}
	}
	r.table.typeEncoding = encoding(r.Byte())
	if r.table.typeEncoding != omitted {
		distance := r.Count()
		r.typesEnd = r.At + distance
	}
	r.table.siteEncoding = encoding(r.Byte())
	size := r.Count()
	r.actionsAt = r.At + size
}

// readSites reads the call sites up to an offset, and fails if there are more than limit.
func (r *lsdaReader) readSites(end int, limit uint64) {
	const shortestSite = 4 // anything less is padding
	previousEnd := r.fde.Start
	for left := limit; r.At+shortestSite <= end && !r.Failed(); left-- {
		if left == 0 {
			r.Fail()
			return
		}
		site := r.readSite()
		if site.Start < previousEnd || site.End < site.Start || site.End > r.fde.End {
			if end < r.actionsAt {
				return // the table of an empty section, whose FDE the linker dropped
			}
			r.Fail()
		}
		previousEnd = site.End
		if site.End > site.Start {
			r.table.Sites = append(r.table.Sites, site)
		}
	}
}

func (r *lsdaReader) readSite() (site CallSite) {
	e := r.table.siteEncoding
	site.Start = r.fde.Start + r.number(e)
	site.End = site.Start + r.number(e)
	pad := r.number(e)
	if pad != 0 {
		site.Pad = r.padBase + pad
	}
	site.Action = r.Unsigned()
	return site
}

// readHandlers takes as much of the action, type and specification tables as the call sites reach, since none
// stores its length. It returns the offset after the last byte read.
func (r *lsdaReader) readHandlers() (end int) {
	t := r.table
	r.actionsEnd, r.specificationsEnd = r.actionsAt, r.typesEnd
	seen := map[int]bool{}
	for _, site := range t.Sites {
		if site.Action == 0 {
			continue
		}
		for at := r.actionsAt + int(site.Action) - 1; !seen[at] && !r.Failed(); {
			seen[at] = true
			at = r.readAction(at)
		}
	}
	if r.Failed() || !r.handlersFit() {
		r.Fail()
		return 0
	}
	t.Actions = r.Data[r.actionsAt:r.actionsEnd]
	t.Specifications = r.Data[r.typesEnd:r.specificationsEnd]
	for n := range int(r.types) {
		r.At = r.typesEnd - (n+1)*t.typeEncoding.size()
		t.Types = append(t.Types, r.pointer(t.typeEncoding))
	}
	return max(r.actionsEnd, r.specificationsEnd)
}

// readAction notes what the action at an offset reaches. It returns the offset of the next, or the same for the last.
func (r *lsdaReader) readAction(at int) (next int) {
	r.At = at
	if at < r.actionsAt || at-r.actionsAt > maxHandlers {
		r.Fail()
	}
	filter := r.Signed()
	linkAt := r.At
	link := r.Signed()
	r.actionsEnd = max(r.actionsEnd, r.At)
	r.types = max(r.types, uint64(max(filter, 0)))
	// Rust marks a call that must not unwind with a filter whose list it does not always write.
	if filter < 0 && r.table.typeEncoding != omitted {
		r.readSpecification(r.typesEnd - int(filter) - 1)
	}
	if link == 0 {
		return at
	}
	return linkAt + int(link)
}

func (r *lsdaReader) readSpecification(at int) {
	r.At = at
	for n := r.Unsigned(); n != 0; n = r.Unsigned() {
		r.types = max(r.types, n)
		r.listed++
		if r.listed > maxHandlers {
			r.Fail()
		}
	}
	r.specificationsEnd = max(r.specificationsEnd, r.At)
}

// handlersFit reports whether the types lie within the table, and all the handlers are within their limit.
func (r *lsdaReader) handlersFit() bool {
	typeSize := uint64(r.table.typeEncoding.size())
	if r.types > 0 && (typeSize == 0 || r.types > uint64(r.typesEnd)/typeSize) {
		return false
	}
	actions, specifications := r.actionsEnd-r.actionsAt, r.specificationsEnd-r.typesEnd
	return uint64(actions+specifications)+r.types*typeSize <= maxHandlers
}
