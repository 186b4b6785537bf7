package stale

import (
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// A frame is a line by its function's number and its offset from the function's start, which edits above it do not change.
type frame struct{ function, offset int32 }

// A spot is the code of a function that has one stack of inlined calls and one line.
type spot struct {
	stack  []frame // the innermost first
	instrs []uint64
	calls  []uint64
}

// lineIndex finds the code of a Go program by position in the source.
type lineIndex struct {
	names   *namer
	numbers map[string]int32 // of the stable names in the profile, from 1
	byName  map[string]int32 // caches those for full names
	spots   map[frame][]*spot
	// absolute says that the profile does not know where functions start.
	absolute bool
}

// MatchLines places the samples of a Go profile by function, inlined calls and line. The shares count samples.
func MatchLines(ctx context.Context, cache *lift.GraphCache, sources []profile.Source) (*locate.Observations, Shares, error) {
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
	seen, shares := locate.NewObservations(), Shares{}
	err := newLineIndex(false).match(ctx, cache, relative, seen, &shares)
	if err == nil {
		err = newLineIndex(true).match(ctx, cache, absolute, seen, &shares)
	}
	return seen, shares, err
}

func newLineIndex(absolute bool) *lineIndex {
	return &lineIndex{
		names: newNamer(), numbers: map[string]int32{}, byName: map[string]int32{}, spots: map[frame][]*spot{},
		absolute: absolute,
	}
}

func (x *lineIndex) match(
	ctx context.Context, cache *lift.GraphCache, sources []profile.Source, seen *locate.Observations, shares *Shares,
) error {
	if len(sources) == 0 {
		return nil
	}
	for _, source := range sources {
		for _, f := range source.Frames {
			if _, known := x.byName[f.Function]; !known {
				if stable := x.names.stable(f.Function); x.numbers[stable] == 0 {
					x.numbers[stable] = int32(len(x.numbers) + 1)
				}
				x.number(f.Function)
			}
		}
	}
	skipped, err := x.addProgram(ctx, cache)
	turn := uint64(0)
	for _, source := range sources {
		if len(source.Frames) == 0 {
			continue
		}
		stack := make([]frame, len(source.Frames))
		for i, f := range source.Frames {
			stack[i] = x.frame(gotables.Position(f))
		}
		spots, exact := x.find(stack)
		var instrs, calls []uint64
		for _, s := range spots {
			instrs, calls = append(instrs, s.instrs...), append(calls, s.calls...)
		}
		if entry := skipped[stack[len(stack)-1].function]; len(instrs) == 0 && entry != 0 {
			instrs = []uint64{entry}
		}
		turn = spread(seen.Samples, instrs, source.Samples, turn)
		if exact {
			spread(seen.Callers, calls, source.Callers, 0)
		}
		switch n := float64(source.Samples); {
		case exact:
			shares.Exact += n
		case len(instrs) > 0:
			shares.Inferred += n
		default:
			shares.Unmatched += n
		}
	}
	return err
}

// spread shares n evenly among addresses. The remainder goes to some that turn picks, so that it favours none.
func spread(counts map[uint64]uint64, addrs []uint64, n, turn uint64) (nextTurn uint64) {
	ways := uint64(len(addrs))
	for i, addr := range addrs {
		// Of every ways steps, n%ways carry.
		share, at := n/ways, turn%ways+uint64(i)*(n%ways)
		if share += (at+n%ways)/ways - at/ways; share > 0 {
			counts[addr] = profile.Plus(counts[addr], share)
		}
	}
	return mix(turn+1, n)
}

func (x *lineIndex) number(name string) int32 {
	number, known := x.byName[name]
	if !known {
		number = x.numbers[x.names.stable(name)]
		x.byName[name] = number
	}
	return number
}

func (x *lineIndex) frame(at gotables.Position) frame {
	if x.absolute {
		at.FirstLine = 0
	}
	return frame{x.number(at.Function), at.Line - at.FirstLine}
}

// addProgram indexes the functions that the profile names. It returns the entries of those that have no graph.
func (x *lineIndex) addProgram(ctx context.Context, cache *lift.GraphCache) (skipped map[int32]uint64, _ error) {
	skipped = map[int32]uint64{}
	var named []*lift.Function
	for i := range cache.Functions {
		f := &cache.Functions[i]
		if number := x.number(cache.Symbol(f.Addr)); number != 0 && f.Go != nil && f.Skip == lift.Eligible {
			named = append(named, f)
		} else if number != 0 {
			skipped[number] = f.Addr
		}
	}
	graphs, err := cache.Get(ctx, named)
	var positions gotables.Positions
	for _, g := range graphs {
		positions.Read(cache.Go, g.Function.Go)
		x.addFunction(cache.Program, g, &positions)
	}
	return skipped, err
}

// rareBlocks marks the code that panics or grows the stack. It has the line of the code that it guards, and must not
// share its samples.
func rareBlocks(g *lift.Graph) []bool {
	rare := make([]bool, len(g.Blocks))
	for _, e := range g.Edges {
		if e.From > 0 && (e.To == 0 && g.Blocks[e.From].MayStop || e.To == lift.Outside && e.Kind == lift.Fall) {
			rare[e.From] = true
		}
	}
	return rare
}

func (x *lineIndex) addFunction(p *lift.Program, g *lift.Graph, positions *gotables.Positions) {
	rare := rareBlocks(g)
	own := map[gotables.Place]*spot{}
	for b := range g.Blocks {
		if rare[b] {
			continue
		}
		for addr, in := range p.Instructions(&g.Blocks[b]) {
			place := positions.Place(addr)
			s := own[place]
			if s == nil {
				s = &spot{}
				for at := range positions.At(addr) {
					s.stack = append(s.stack, x.frame(at))
				}
				own[place], x.spots[s.stack[0]] = s, append(x.spots[s.stack[0]], s)
			}
			if s.instrs = append(s.instrs, addr); in.Flow.IsCall() {
				s.calls = append(s.calls, addr)
			}
		}
	}
}

// find returns the spots that agree best with a stack, and whether they agree wholly. If the line has no code any
// more, it tries those around it, and then the call that it was inlined by.
func (x *lineIndex) find(stack []frame) (best []*spot, exact bool) {
	const reach, crowd = 8, 16
	for outer := range stack {
		for step := range int32(2*reach + 1) {
			at := stack[outer]
			at.offset += (step + 1) / 2 * (1 - 2*(step%2))
			most := 0
			for _, s := range x.spots[at] {
				if score := agreement(stack[outer:], s.stack); score > most {
					best, most = append(best[:0], s), score
				} else if score == most && score > 0 {
					best = append(best, s)
				}
			}
			if len(best) > 0 && (most > 1 || len(best) <= crowd) {
				return best, outer == 0 && step == 0 && slices.Equal(best[0].stack, stack)
			}
			best = best[:0]
		}
	}
	return nil, false
}

// agreement rates two stacks with the same innermost function. Either may stop short, where one build inlines
// a function and the other calls it, but they must not name different callers.
func agreement(a, b []frame) int {
	score := 1
	for i := 1; i < min(len(a), len(b)); i++ {
		if a[i].function != b[i].function {
			return 0
		}
		if score += 2; a[i] == b[i] {
			score += 2
		}
	}
	if len(a) == len(b) {
		score++
	}
	return score
}
