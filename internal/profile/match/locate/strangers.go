package locate

import (
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/profile"
)

// A stranger is a module that has neither the program's build id nor its name, so that only its addresses can speak for
// it.

// isVouchedFor reports whether the user has said that the recording is of the program.
func (l *Locator) isVouchedFor() bool { return l.opts.Profiled != "" || l.opts.IgnoreBuildID }

// bestFit returns a stranger in the form that it fits best, which may be not at all.
func (l *Locator) bestFit(m *profile.Module) *placement {
	best := &placement{}
	for _, f := range slices.Backward(l.forms) {
		anonymous := profile.IsAnonymous(m.Path)
		if anonymous && f.Movable() { // nothing says where it was loaded
			continue
		}
		// Anonymous memory may hold a JIT's code too, at other addresses.
		if p := l.read(f, m); p.proof > best.proof && (p.whole || anonymous || m.IsMoved()) {
			best = p
		}
	}
	return best
}

// mayBeRenamed is false for a stranger that is known to be another file.
func (l *Locator) mayBeRenamed(m *profile.Module) bool {
	if isKernels(m) {
		return false
	}
	if hasID(m) && !l.opts.IgnoreBuildID {
		return false
	}
	return !l.atRecordedPath(strings.TrimSuffix(m.Path, profile.MovedSuffix)).isOtherProgram
}

// addStrangers adds those whose addresses prove them to be the program, and returns the others. If the program was
// found, only its code in anonymous memory is still to be looked for.
func (l *Locator) addStrangers(found *Found, strangers []*profile.Module, wasFound bool) (others []*profile.Module) {
	fits := make([]*placement, len(strangers))
	best := 0
	for i, m := range strangers {
		fits[i] = &placement{}
		if (!wasFound || profile.IsAnonymous(m.Path)) && l.mayBeRenamed(m) {
			fits[i] = l.bestFit(m)
		}
		best = max(best, fits[i].proof)
	}
	needed := proofAlone
	if wasFound || l.isVouchedFor() {
		needed = min(max(best, proofIfLikely), proofAlone)
	}
	for i, m := range strangers {
		if fits[i].proof >= needed {
			found.addPlaced(m, fits[i])
		} else {
			others = append(others, m)
		}
	}
	return others
}

// isKernels is true of the kernel, and of the code that it gives each process.
func isKernels(m *profile.Module) bool {
	return strings.HasPrefix(m.Path, "[") && !profile.IsAnonymous(m.Path)
}
