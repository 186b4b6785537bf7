package stale

import (
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// A frame is a source line, as its function's number and its offset from the function's first line.
// Edits above the function do not change that.
type frame struct{ function, offset int32 }

// A location is the code of a function that has one line and one stack of inlined calls.
type location struct {
	stack  []frame // the innermost first
	instrs []uint64
	calls  []uint64
}

// lineIndex finds the code of a Go program by position in the source.
type lineIndex struct {
	names *normalizer
	// stableNumbers numbers the stable names in the profile, from 1. numbers caches them by full name.
	stableNumbers, numbers map[string]int32
	// locations are by their innermost frames.
	locations map[frame][]*location
	// skippedEntries has the addresses of the functions that have no graph, by number.
	skippedEntries map[int32]uint64
	// entries has the addresses of all the functions with each number.
	entries map[int32][]uint64
	// absolute says that the profile does not know where functions start, so that offsets are line numbers.
	absolute bool
}

// MatchLines places the samples of a Go profile by function, inlined calls and line. The shares count samples.
func MatchLines(
	ctx context.Context, cache *lift.GraphCache, sources []profile.Source,
) (*locate.Observations, Shares, error) {
	// Older releases of Go and most other symbolizers do not say where a function starts, and a merged profile has both
	// kinds.
	var relative, absolute []profile.Source
	for _, source := range sources {
		if slices.ContainsFunc(source.Frames, func(f profile.Frame) bool { return f.FirstLine == 0 }) {
			absolute = append(absolute, source)
		} else {
			relative = append(relative, source)
		}
	}
	observed := locate.NewObservations()
	var shares Shares
	err := newLineIndex(false).match(ctx, cache, relative, observed, &shares)
	if err == nil {
		err = newLineIndex(true).match(ctx, cache, absolute, observed, &shares)
	}
	return observed, shares, err
}

func newLineIndex(absolute bool) *lineIndex {
	return &lineIndex{
		names:          newNormalizer(),
		stableNumbers:  map[string]int32{},
		numbers:        map[string]int32{},
		locations:      map[frame][]*location{},
		skippedEntries: map[int32]uint64{},
		entries:        map[int32][]uint64{},
		absolute:       absolute,
	}
}

// match adds the samples of sources to observed and to shares.
func (x *lineIndex) match(
	ctx context.Context, cache *lift.GraphCache, sources []profile.Source,
	observed *locate.Observations, shares *Shares,
) error {
	if len(sources) == 0 {
		return nil
	}
	x.numberFunctions(sources)
	if err := x.addProgram(ctx, cache); err != nil {
		return err
	}
	var seed uint64
	for _, source := range sources {
		if len(source.Frames) == 0 {
			continue
		}
		instrs, calls, exact := x.codeOf(source.Frames)
		seed = spread(observed.Samples, instrs, source.Samples, seed)
		switch n := float64(source.Samples); {
		case exact:
			spread(observed.Callers, calls, source.Callers, 0)
			x.addLinks(cache.Program, observed, calls, source.Callees)
			shares.Exact += n
		case len(instrs) > 0:
			shares.Inferred += n
		default:
			shares.Unmatched += n
		}
	}
	return nil
}

// addLinks gives each callee of a source to the call that led to it. That is a direct call of it, or else the only
// indirect one. A callee that shares its stable name with others, as a closure may, counts as being Elsewhere.
func (x *lineIndex) addLinks(
	p *lift.Program, observed *locate.Observations, calls []uint64, callees map[string]uint64,
) {
	for name, n := range callees {
		link := locate.Pair{From: locate.Elsewhere, To: locate.Elsewhere}
		if entries := x.entries[x.number(name)]; len(entries) == 1 {
			link.To = entries[0]
		}
		var direct, indirect []uint64
		for _, call := range calls {
			if in := locate.Decode(p, call); in.Flow == isa.IndirectCall {
				indirect = append(indirect, call)
			} else if in.Target(call) == link.To {
				direct = append(direct, call)
			}
		}
		if len(direct) > 0 {
			link.From = direct[0]
		} else if len(indirect) == 1 {
			link.From = indirect[0]
		}
		observed.Links[link] = profile.Plus(observed.Links[link], n)
	}
}

// codeOf returns the instructions and the calls that best fit a stack of frames, and whether they fit wholly.
// Its entry stands for a function that has no graph.
func (x *lineIndex) codeOf(frames []profile.Frame) (instrs, calls []uint64, exact bool) {
	stack := make([]frame, len(frames))
	for i, f := range frames {
		stack[i] = x.frame(gotables.Position(f))
	}
	locations, exact := x.find(stack)
	for _, l := range locations {
		instrs = append(instrs, l.instrs...)
		calls = append(calls, l.calls...)
	}
	outermost := stack[len(stack)-1].function
	if entry := x.skippedEntries[outermost]; len(instrs) == 0 && entry != 0 {
		instrs = []uint64{entry}
	}
	return instrs, calls, exact
}

// numberFunctions gives a number to each stable name in the profile.
func (x *lineIndex) numberFunctions(sources []profile.Source) {
	for _, source := range sources {
		for _, f := range source.Frames {
			if _, known := x.numbers[f.Function]; known {
				continue
			}
			stable := x.names.stable(f.Function)
			if x.stableNumbers[stable] == 0 {
				x.stableNumbers[stable] = int32(len(x.stableNumbers) + 1)
			}
			x.numbers[f.Function] = x.stableNumbers[stable]
		}
	}
}

// number returns the number of a function, or zero if the profile does not name it.
func (x *lineIndex) number(name string) int32 {
	number, known := x.numbers[name]
	if !known {
		number = x.stableNumbers[x.names.stable(name)]
		x.numbers[name] = number
	}
	return number
}

func (x *lineIndex) frame(at gotables.Position) frame {
	if x.absolute {
		at.FirstLine = 0
	}
	return frame{function: x.number(at.Function), offset: at.Line - at.FirstLine}
}

// addProgram indexes the functions that the profile names.
func (x *lineIndex) addProgram(ctx context.Context, cache *lift.GraphCache) error {
	var named []*lift.Function
	for i := range cache.Functions {
		f := &cache.Functions[i]
		number := x.number(cache.Symbol(f.Addr))
		if number == 0 {
			continue
		}
		x.entries[number] = append(x.entries[number], f.Addr)
		if f.Go != nil && f.Skip == lift.Eligible {
			named = append(named, f)
		} else {
			x.skippedEntries[number] = f.Addr
		}
	}
	graphs, err := cache.Get(ctx, named)
	if err != nil {
		return err
	}
	var positions gotables.Positions
	for _, g := range graphs {
		positions.Read(cache.Go, g.Function.Go)
		x.addFunction(cache.Program, g, &positions)
	}
	return nil
}

func (x *lineIndex) addFunction(p *lift.Program, g *lift.Graph, positions *gotables.Positions) {
	rare := rareBlocks(g)
	byPlace := map[gotables.Place]*location{}
	for b := range g.Blocks {
		if rare[b] {
			continue
		}
		for addr, in := range p.Instructions(&g.Blocks[b]) {
			place := positions.Place(addr)
			l := byPlace[place]
			if l == nil {
				l = x.addLocation(positions, addr)
				byPlace[place] = l
			}
			l.instrs = append(l.instrs, addr)
			if in.Flow.IsCall() {
				l.calls = append(l.calls, addr)
			}
		}
	}
}

// addLocation adds a location with the stack of an instruction, and no code yet.
func (x *lineIndex) addLocation(positions *gotables.Positions, addr uint64) *location {
	l := &location{}
	for at := range positions.At(addr) {
		l.stack = append(l.stack, x.frame(at))
	}
	innermost := l.stack[0]
	x.locations[innermost] = append(x.locations[innermost], l)
	return l
}

// find returns the locations that agree best with a stack, and whether they agree wholly. If the line has no code any
// more, it tries the lines around it, and then the call that it was inlined by.
func (x *lineIndex) find(stack []frame) (locations []*location, exact bool) {
	const (
		maxShift = 8  // in lines
		maxTies  = 16 // of locations that agree in nothing but the innermost frame
	)
	for depth := range stack {
		for step := range int32(2*maxShift + 1) {
			shift := (step + 1) / 2 * (1 - 2*(step%2)) // 0, -1, 1, -2, 2 and so on
			at := frame{function: stack[depth].function, offset: stack[depth].offset + shift}
			best, score := mostSimilar(x.locations[at], stack[depth:])
			if len(best) > 0 && (score > 1 || len(best) <= maxTies) {
				return best, depth == 0 && shift == 0 && slices.Equal(best[0].stack, stack)
			}
		}
	}
	return nil, false
}

// mostSimilar returns the locations whose stacks have the highest positive similarity with a stack.
func mostSimilar(locations []*location, stack []frame) (best []*location, bestScore int) {
	for _, l := range locations {
		score := stackSimilarity(stack, l.stack)
		if score > bestScore {
			best = best[:0]
			bestScore = score
		}
		if score == bestScore && score > 0 {
			best = append(best, l)
		}
	}
	return best, bestScore
}

// stackSimilarity rates two stacks with the same innermost function. Either may stop short, where one build inlines
// a function and the other calls it, but they must not name different callers.
func stackSimilarity(a, b []frame) int {
	score := 1
	for i := 1; i < min(len(a), len(b)); i++ {
		if a[i].function != b[i].function {
			return 0
		}
		score += 2
		if a[i].offset == b[i].offset {
			score += 2
		}
	}
	if len(a) == len(b) {
		score++
	}
	return score
}
