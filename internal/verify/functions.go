package verify

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// function is code, old or new, that an FDE or a record of Go's table describes.
type function struct {
	start, end uint64
	fde        *unwind.FDE
	goFunc     *gotables.Func
	// In new code, spans holds those of the origin map, and then the next, which gives the end of the last.
	spans []origin.Span
	// The rest is for old code.
	pieces    int          // how many new functions do some of its work
	hosts     []uint64     // an address in each function whose copy has some of it inlined
	summary   *codeSummary // nil if it does not decode
	starts    *addressSet  // see oldStarts
	frames    []frameRow   // see frameAt
	lastPiece *function    // the last that counted in pieces

	// These hold even if some words do not decode. See addressFlow.
	paired     []reference // only where there is no summary
	loosePages []reference
}

func listFunctions(fdes []unwind.FDE, goFuncs []gotables.Func) []function {
	list := make([]function, 0, len(fdes)+len(goFuncs))
	for i := range fdes {
		list = append(list, function{start: fdes[i].Start, end: fdes[i].End, fde: &fdes[i]})
	}
	for i := range goFuncs {
		if f := &goFuncs[i]; f.End > f.Entry {
			list = append(list, function{start: f.Entry, end: f.End, goFunc: f})
		}
	}
	slices.SortStableFunc(list, func(a, b function) int { return cmp.Compare(a.start, b.start) })
	return list
}

// oldFunctionAt returns the function of the original that holds addr, or nil.
func (c *checker) oldFunctionAt(addr uint64) *function {
	i := sort.Search(len(c.originals), func(i int) bool { return c.originals[i].start > addr }) - 1
	if i >= 0 && addr < c.originals[i].end {
		return &c.originals[i]
	}
	return nil
}

// checkCoverage lists the functions, and shows that exactly one new one covers each span but the veneers.
func (c *checker) checkCoverage(context.Context) error {
	var oldGo, newGo []gotables.Func
	if c.oldGo != nil {
		oldGo, newGo = c.oldGo.Funcs, c.withoutGoAdapters(c.newGo.Funcs[len(c.oldGo.Funcs):])
	}
	c.originals = listFunctions(c.oldFrames.FDEs, oldGo)
	for i := range c.originals {
		if f := &c.originals[i]; f.goFunc != nil {
			f.end = c.oldGo.CodeEnd(f.goFunc) // a pool after that is read like any bytes between functions
		}
	}
	c.copies = listFunctions(c.newFrames.FDEs[len(c.oldFrames.FDEs):], newGo)
	spans, next := c.origins.Spans, 0
	for i := range c.copies {
		f := &c.copies[i]
		if i > 0 && f.start < c.copies[i-1].end {
			return violation(BadUnwind, f.start, "two functions overlap")
		}
		next = skipUndescribed(spans, next)
		first := next
		for next < len(spans) && f.coversSpan(spans[next:]) {
			next++
		}
		// Go's tables also cover some bytes that never run.
		if next == first || f.fde != nil && (uint64(spans[first].New) != f.start || uint64(spans[next].New) != f.end) {
			return violation(BadUnwind, f.start, "a new function and the origin map cover different code")
		}
		f.spans = spans[first : next+1]
		c.countPiece(f)
	}
	next = skipUndescribed(spans, next)
	if next != len(spans)-1 {
		return violation(BadUnwind, uint64(spans[next].New), "no table describes this code")
	}
	return nil
}

// skipUndescribed returns the first span from an index on that needs a function, or else the last of all.
func skipUndescribed(spans []origin.Span, i int) int {
	for i < len(spans)-1 && !needsFunction(spans[i].Kind) {
		i++
	}
	return i
}

func needsFunction(kind origin.Kind) bool { return kind != origin.Gap && kind != origin.Veneer }

// coversSpan reports whether the first of some spans is code that lies wholly in the function.
func (f *function) coversSpan(spans []origin.Span) bool {
	return needsFunction(spans[0].Kind) && uint64(spans[0].New) >= f.start && uint64(spans[1].New) <= f.end
}

// countPiece adds a new function to each old one whose work it does.
func (c *checker) countPiece(piece *function) {
	var old *function
	for _, span := range piece.spans[:len(piece.spans)-1] {
		if !span.Kind.IsWork() || old != nil && old.contains(uint64(span.Old)) {
			continue
		}
		old = c.oldFunctionAt(uint64(span.Old))
		if old != nil && old.lastPiece != piece {
			old.pieces++
			old.lastPiece = piece
		}
		if old != nil && span.Context != origin.NoContext {
			old.hosts = append(old.hosts, c.ownerOfSpan(span))
		}
	}
}

func (f *function) contains(addr uint64) bool { return addr >= f.start && addr < f.end }

// copiedNativeAt returns the native function of the original that holds addr, if it has a copy.
func (c *checker) copiedNativeAt(addr uint64) *function {
	if f := c.oldFunctionAt(addr); f != nil && f.fde != nil && f.pieces > 0 {
		return f
	}
	return nil
}

// frameRow is what the checks of the old code need of an unwind row.
type frameRow struct {
	addr    uint64
	cfa     unwind.CFA
	atEntry bool
}

// frameAt returns the unwind row of an address in a native function of the original. Where the rows cannot be read
// it returns the last one before; checkCopies rejects a copy of such a function.
func (c *checker) frameAt(f *function, addr uint64) frameRow {
	if f.frames == nil {
		f.frames = []frameRow{{}}
		_ = c.oldFrames.Walk(f.fde, func(row *unwind.Row) {
			f.frames = append(f.frames, frameRow{row.Addr, row.CFA, c.oldFrames.AtEntry(&row.State)})
		})
	}
	return f.frames[sort.Search(len(f.frames), func(i int) bool { return f.frames[i].addr > addr })-1]
}

// startsMidFrame reports whether a function starts on another's frame, as a cold part does.
func (c *checker) startsMidFrame(f *function) bool {
	return f.fde != nil && !c.frameAt(f, f.start).atEntry
}

// oldStarts returns where the instructions of a function start.
func (c *checker) oldStarts(f *function) *addressSet {
	if f.starts != nil {
		return f.starts
	}
	code := c.before.From(f.start)
	f.starts = newAddressSet(f.start, min(f.end, f.start+uint64(len(code))))
	for addr := f.start; addr < f.end; {
		f.starts.add(addr)
		length := c.plain.Of(code)
		if length == 0 {
			length = c.decodedLen(code)
		}
		if length == 0 {
			break
		}
		addr += uint64(length)
		code = code[length:]
	}
	return f.starts
}

// instructionBefore returns the instruction of a function that ends at addr.
func (c *checker) instructionBefore(f *function, addr uint64) (in instruction, ok bool) {
	for back := uint64(1); back <= c.arch.MaxLen && back <= addr-f.start; back++ {
		if c.oldStarts(f).has(addr - back) {
			in, ok = c.oldAt(addr - back)
			return in, ok && in.end() == addr
		}
	}
	return in, false
}
