package backtrace

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/present/crashlog"
)

// A bias is what was added to the addresses as linked when the program was loaded. A log may have several runs, each
// with its own.

// placeByBiases gives an address as linked to the frames that have only one at run time.
func (a *annotation) placeByBiases(base *uint64) {
	p := a.program
	switch {
	case base != nil:
		a.place(a.unplaced(), *base-p.start())
		return
	case !p.img.Movable():
		a.place(a.unplaced(), 0)
		return
	}
	unplaced := a.unplaced()
	for _, bias := range a.statedBiases() {
		a.place(unplaced, bias)
	}
	for _, cluster := range a.clusters() {
		a.placeByGuesses(cluster)
	}
	if bias := p.debuggedBase - p.start(); !p.img.IsLibrary() {
		unplaced = a.unplaced()
		if e := a.judge(unplaced, bias); e.misfits == 0 {
			a.place(unplaced, bias)
		}
	}
}

// unplaced returns the frames that may be in the program and wait for a bias, by address.
func (a *annotation) unplaced() (frames []*frame) {
	for i := range a.frames {
		if f := &a.frames[i]; f.owner != foreign && !f.isPlaced && f.PC != 0 {
			frames = append(frames, f)
		}
	}
	slices.SortStableFunc(frames, func(a, b *frame) int { return cmp.Compare(a.PC, b.PC) })
	return frames
}

// within returns those of the frames, which ascend, that a bias puts in the program.
func (p *Program) within(frames []*frame, bias uint64) []*frame {
	from := func(addr uint64) int {
		return sort.Search(len(frames), func(i int) bool { return frames[i].PC >= addr+bias })
	}
	start, end := from(p.start()), from(p.end)
	return frames[start:max(start, end)]
}

func (a *annotation) place(frames []*frame, bias uint64) {
	for _, f := range a.program.within(frames, bias) {
		if !f.isPlaced {
			f.addr, f.isPlaced = f.PC-bias, true
		}
	}
}

func (a *annotation) judge(frames []*frame, bias uint64) *evidence {
	e := a.sources.newEvidence()
	for _, f := range a.program.within(frames, bias) {
		e.add(f, f.PC-bias)
	}
	return e
}

// statedBiases returns those that follow from a memory map, or from a frame that has both kinds of address.
func (a *annotation) statedBiases() []uint64 {
	biases := map[uint64]bool{}
	for _, page := range a.log.FirstPages {
		if a.isOurFile(page.Path) {
			biases[page.Addr-a.program.start()] = true
		}
	}
	var announced uint64 // the pc of a Go panic, which its first frames repeat as an offset
	for _, f := range a.frames {
		switch {
		case f.Role == crashlog.Announced:
			announced = f.PC
		case !f.isPlaced:
		case f.PC != 0 && (f.owner != otherName || a.program.followsCall(f.addr)):
			biases[f.PC-f.addr] = true
		case f.From == crashlog.FromGoFunction && announced != 0 && (announced-f.addr)%pageSize == 0:
			biases[announced-f.addr] = true
			announced = 0
		}
	}
	return slices.Sorted(maps.Keys(biases))
}

// clusters divides the unplaced frames where they are too far apart to be in one mapping of the program.
func (a *annotation) clusters() (clusters [][]*frame) {
	frames := a.unplaced()
	for start, i := 0, 1; i <= len(frames); i++ {
		if i == len(frames) || frames[i].PC-frames[i-1].PC > a.program.end-a.program.start() {
			clusters = append(clusters, frames[start:i])
			start = i
		}
	}
	return clusters
}

func (a *annotation) placeByGuesses(frames []*frame) {
	for {
		bias, ok := a.guessBias(frames)
		if !ok {
			return
		}
		a.place(frames, bias)
		frames = slices.DeleteFunc(frames, func(f *frame) bool { return f.isPlaced })
	}
}

// guessBias finds the bias under which the frames' addresses follow calls. A file moves by whole pages, so each
// address leaves only a few, and several addresses leave one.
func (a *annotation) guessBias(frames []*frame) (bias uint64, ok bool) {
	distinct := slices.CompactFunc(slices.Clone(frames), func(a, b *frame) bool { return a.PC == b.PC })
	best, second := 0, 0
	for _, candidate := range a.likelyBiases(distinct) {
		e := a.judge(distinct, candidate)
		if e.bits() > best {
			bias, best, second = candidate, e.bits(), best
		} else {
			second = max(second, e.bits())
		}
	}
	if best == second {
		return 0, false
	}
	// Where the log names the program, one bias must be right, and it only has to beat the others.
	isOurs := func(f *frame) bool { return f.owner == ours }
	inside := a.program.within(frames, bias)
	if slices.ContainsFunc(inside, isOurs) && countFunc(inside, isOurs) == countFunc(frames, isOurs) {
		return bias, true
	}
	return bias, best >= sureBits+a.program.pageBits()
}

// likelyBiases returns those that put the most frames after calls, and the fewest elsewhere in the program.
func (a *annotation) likelyBiases(frames []*frame) []uint64 {
	const maxJudged = 4096 // frames, over all the biases
	votes := map[uint64]int{}
	for _, f := range frames {
		returnsTo := f.PC
		if f.MayBeInCall {
			returnsTo = a.program.nextBoundary(returnsTo)
		}
		for _, addr := range a.returnAddressesAt(returnsTo % pageSize) {
			if addr <= returnsTo {
				votes[returnsTo-addr]++
			}
		}
	}
	if len(frames) == 1 && frames[0].isStopped() { // only its name can tell
		for addr := range a.program.codeAt(frames[0].PC % pageSize) {
			votes[frames[0].PC-addr]++
		}
	}
	for bias, fits := range votes {
		misfits := len(a.program.within(frames, bias)) - fits
		votes[bias] = fits - misfits
	}
	biases := slices.SortedFunc(maps.Keys(votes), func(a, b uint64) int {
		return cmp.Or(votes[b]-votes[a], cmp.Compare(a, b))
	})
	return biases[:min(len(biases), 2+maxJudged/(len(frames)+1))]
}

// returnAddressesAt returns the addresses as linked that follow a call and lie at one offset in their pages.
func (a *annotation) returnAddressesAt(inPage uint64) []uint64 {
	found, isKnown := a.returnAddresses[inPage]
	if !isKnown {
		for addr := range a.program.codeAt((inPage - 1) % pageSize) {
			if a.program.followsCall(addr + 1) {
				found = append(found, addr+1)
			}
		}
		a.returnAddresses[inPage] = found
	}
	return found
}

func countFunc(frames []*frame, counts func(*frame) bool) (count int) {
	for _, f := range frames {
		if counts(f) {
			count++
		}
	}
	return count
}
