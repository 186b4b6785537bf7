package locate

import (
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/profile"
)

// This file looks for the program among the modules that have neither its build id nor its name. It may have been
// renamed, or its code moved to anonymous memory. Only their addresses can speak for such modules.

// userVouches reports whether the user has said that the recording is of the program.
func (l *Locator) userVouches() bool { return l.opts.Profiled != "" || l.opts.IgnoreBuildID }

// bestFit places a module in the variant that it fits best, which may be not at all.
func (l *Locator) bestFit(m *profile.Module) *placement {
	isAnonymous := profile.IsAnonymous(m.Path)
	mayHoldOtherCode := isAnonymous || m.IsMoved() // such as a JIT's, at other addresses
	best := &placement{}
	for _, v := range slices.Backward(l.variants) {
		if isAnonymous && v.Movable() { // nothing says where it was loaded
			continue
		}
		if p := l.decode(v, m); p.fit > best.fit && (p.allInCode || mayHoldOtherCode) {
			best = p
		}
	}
	return best
}

// mayBeRenamed is false for a module that is known to be another file.
func (l *Locator) mayBeRenamed(m *profile.Module) bool {
	if isKernelCode(m) {
		return false
	}
	if hasID(m) && !l.opts.IgnoreBuildID {
		return false
	}
	return !l.atRecordedPath(strings.TrimSuffix(m.Path, profile.MovedSuffix)).isOtherProgram
}

// addRenamed adds the modules whose addresses prove them to be the program, and returns the others. If the program was
// found, only its code in anonymous memory is still to be looked for.
func (l *Locator) addRenamed(found *Found, modules []*profile.Module, wasFound bool) (others []*profile.Module) {
	placements := make([]*placement, len(modules))
	best := 0
	for i, m := range modules {
		placements[i] = &placement{}
		if (!wasFound || profile.IsAnonymous(m.Path)) && l.mayBeRenamed(m) {
			placements[i] = l.bestFit(m)
		}
		best = max(best, l.evidence(placements[i]))
	}
	needed := minFitAlone
	if wasFound || l.userVouches() {
		needed = min(max(best, minFitIfLikely), minFitAlone)
	}
	for i, m := range modules {
		if l.evidence(placements[i]) >= needed {
			found.addPlaced(m, placements[i])
		} else {
			others = append(others, m)
		}
	}
	return others
}

// isKernelCode is true of the kernel, and of the code that it gives each process.
func isKernelCode(m *profile.Module) bool {
	return strings.HasPrefix(m.Path, "[") && !profile.IsAnonymous(m.Path)
}
