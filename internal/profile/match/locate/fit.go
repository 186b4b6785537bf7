package locate

import (
	"maps"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/profile"
)

// A module without the program's build id is judged by its addresses. Those of the same code all start instructions.
// An address of other code does so by chance less than one time in three, if instructions vary in length.
//
// These say how many different addresses must fit.
const (
	minFitIfNamed  = 1  // the module has the program's name, or its path leads to the program
	minFitIfLikely = 4  // it took the place of the program's code, or the user says that the program ran
	minFitAlone    = 32 // nothing else speaks for it
)

// fitTellsBuildsApart reports whether addresses that fit are evidence for a build. Where all instructions have one
// length, the addresses of every build fit. There it takes the user's word, or witnesses.
func fitTellsBuildsApart(arch *isa.Arch) bool { return arch.PCQuantum < arch.MaxLen }

// evidence returns for how many addresses a placement's fit counts, when only that speaks for its build.
func (l *Locator) evidence(p *placement) int {
	if fitTellsBuildsApart(l.program.Arch) || l.userVouches() {
		return p.fit
	}
	return min(p.fit, p.witnesses)
}

// countFitting returns how many different addresses start instructions, or zero if so many do not that the observations
// cannot be of this code. Some slack is left for code that is not understood.
func (o *Observations) countFitting(p *lift.Program) int {
	var starts, inside, outside int
	for addr := range maps.Collect(o.instructionAddresses) {
		switch f := p.FunctionAt(addr); {
		case p.IsInstruction(addr):
			starts++
		case f != nil && f.Skip == lift.Eligible:
			inside++
		default:
			outside++
		}
	}
	if inside*50 > starts || outside > 2*starts {
		return 0
	}
	return starts
}

// instructionAddresses yields the addresses at which an instruction must start, some more than once.
func (o *Observations) instructionAddresses(yield func(addr, count uint64) bool) {
	for addr, n := range o.Samples {
		if !yield(addr, n) {
			return
		}
	}
	for pair, n := range o.Branches {
		for _, addr := range [...]uint64{pair.From, pair.To} {
			if addr != Elsewhere && !yield(addr, n) {
				return
			}
		}
	}
}

// sameLines reports whether a Go program has at a module's addresses the lines that the module has there, and at how
// many it could look.
func (l *Locator) sameLines(m *profile.Module, addressOf placeDecoder) (checked int, _ bool) {
	if l.program.Go == nil {
		return 0, true
	}
	var positions gotables.Positions
	for _, source := range m.Sources {
		addr := addressOf(source.Place)
		function := l.program.Go.Find(addr)
		if function == nil || source.Samples == 0 || len(source.Frames) == 0 || source.Frames[0].Line == 0 {
			continue
		}
		positions.Read(l.program.Go, function)
		same := false
		for at := range positions.At(addr) { // the profile leaves out inlined wrappers
			same = same || at.Line == source.Frames[0].Line
		}
		if !same {
			return 0, false
		}
		checked++
	}
	return checked, true
}
