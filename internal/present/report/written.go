package report

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// written is the output, read back.
type written struct {
	program   *lift.Program // the original
	image     *elfimage.Image
	origins   *origin.Map
	hot       *elfimage.Section
	functions map[*lift.Function]*function
}

// piece is an unbroken part of a function's copy, as a range of the origin map's spans. Some may stand for other
// functions.
type piece struct{ first, end int }

// stretch is new code that does the work of a block, from the old address on.
type stretch struct {
	addr, size, old uint32
	// isExtra marks what only serves an inlined or promoted call, and so is not one more copy of that call.
	isExtra bool
}

func readWritten(program *lift.Program, file []byte) (*written, error) {
	image, err := elfimage.Parse(file)
	if err != nil {
		return nil, err
	}
	origins, err := origin.Decode(image.Content(image.Section(origin.Section)))
	return &written{program: program, image: image, origins: origins, hot: image.Section(origin.HotSection)}, err
}

func (w *written) isHot(addr uint64) bool { return w.hot != nil && w.hot.Contains(addr) }

// blockAt returns the function that holds an old address, if the table has it, and its block there or else
// lift.Outside.
func (w *written) blockAt(old uint64) (*function, int32) {
	f := w.functions[w.program.FunctionAt(old)]
	if f != nil && f.graph != nil {
		if block, holds := f.graph.BlockAtOrAfter(old); holds {
			return f, block
		}
	}
	return f, lift.Outside
}

// findCopies gives each block the new code that stands for it, wherever that is.
func (w *written) findCopies(functions []*function) {
	w.functions = make(map[*lift.Function]*function, len(functions))
	for _, f := range functions {
		if f.graph != nil {
			w.functions[f.lifted] = f
			f.copies = make([][]stretch, len(f.graph.Blocks))
		}
	}
	for s := range w.origins.All() {
		if s.Kind.IsWork() {
			w.addStretches(s.Span, s.Len())
		}
	}
}

func (w *written) addStretches(s origin.Span, size uint32) {
	for size > 0 {
		f, block := w.blockAt(uint64(s.Old))
		if block == lift.Outside {
			return
		}
		n := size
		if s.Kind == origin.Copied {
			b := &f.graph.Blocks[block]
			n = min(size, uint32(b.Addr)+b.Len-s.Old)
		}
		f.copies[block] = append(f.copies[block], stretch{addr: s.New, size: n, old: s.Old, isExtra: w.isExtra(s)})
		s.New += n
		s.Old += n
		size -= n
	}
}

func (w *written) isExtra(s origin.Span) bool {
	if s.Kind == origin.OpensFrame {
		return locate.Decode(w.program, uint64(s.Old)).Flow != isa.Call // a promoted call keeps its indirect one too
	}
	return s.Kind != origin.Copied && s.Kind != origin.Recoded
}

// findPieces gives each span of the new code to the function in whose copy it lies.
func (w *written) findPieces() {
	var last *function
	for i, s := range w.origins.Spans {
		if s.Kind == origin.Gap || s.Kind == origin.Veneer { // which all functions share
			continue
		}
		f := w.functions[w.program.FunctionAt(w.origins.Outermost(s))]
		followsCode := i > 0 && w.origins.Spans[i-1].Kind != origin.Gap
		if !s.Kind.IsWork() && followsCode {
			f = last // its origin is only where it leads
		}
		switch {
		case f == nil:
		case f == last && w.isHot(uint64(s.New)) == w.isHot(w.startOfLastPiece(f)):
			f.pieces[len(f.pieces)-1].end = i + 1
		default:
			f.pieces = append(f.pieces, piece{i, i + 1})
		}
		last = f
	}
}

func (w *written) startOfLastPiece(f *function) uint64 {
	return uint64(w.origins.Spans[f.pieces[len(f.pieces)-1].first].New)
}

// countCopies returns in how many places the new code does the work of a block's instruction at old.
func (f *function) countCopies(block int32, old uint64) (n int) {
	for _, s := range f.copies[block] {
		if uint64(s.old) == old && !s.isExtra {
			n++
		}
	}
	return n
}

// staysBehind tells a block that has no copy from a lone branch that the new order has made needless.
func (f *function) staysBehind(block int) bool { return f.graph.Blocks[block].Body > 0 }

// extents returns where the profile's execution falls in the output.
func (w *written) extents(functions []*function) (list []extent) {
	for index, f := range functions {
		if f.skip != "" {
			list = f.appendOld(list, index)
			continue
		}
		for block, copies := range f.copies {
			executed := float64(f.count(block)) * float64(f.graph.Blocks[block].Instrs)
			if executed == 0 {
				continue
			}
			if b := &f.graph.Blocks[block]; len(copies) == 0 && b.Len > 0 && f.staysBehind(block) {
				list = append(list, extent{uint32(b.Addr), b.Len, index, executed / float64(b.Len)})
			}
			// The file does not say how a block's count divides among its copies, so the hot ones share it evenly.
			isCold := func(s stretch) bool { return !w.isHot(uint64(s.addr)) }
			if hot := slices.DeleteFunc(slices.Clone(copies), isCold); len(hot) > 0 {
				copies = hot
			}
			size := 0.0
			for _, s := range copies {
				size += float64(s.size)
			}
			for _, s := range copies {
				list = append(list, extent{s.addr, s.size, index, executed / size})
			}
		}
	}
	return list
}
