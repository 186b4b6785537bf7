package locate

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/modulename"
)

// Doubt is the likeliest reason why the program was not found in a recording.
type Doubt uint8

// The doubts.
const (
	Absent      Doubt = iota // nothing in it is like the program
	OtherID                  // a module fits the program, and has another build id
	OtherCode                // a module has the program's name, and is not shown to have its code
	OtherName                // a module of another name fits well enough, if the user vouches for it
	Unproved                 // a module of another name fits, and would be taken only under the program's name
	Anonymous                // the code that ran most has no file
	NoSymbols                // it goes by symbols, and the program has been stripped
	Unwitnessed              // a module has the program's name and no id, and its addresses would fit any build
	Emulated                 // an emulator ran, which may have run the program
)

// Explain says why the program was not found in a recording, and which module that concerns, if any.
func (l *Locator) Explain(r *profile.Recording) (Doubt, *profile.Module) {
	weight := func(m *profile.Module) uint64 { return profile.Plus(Total(m.Samples), Total(m.Branches)) }
	modules := slices.SortedStableFunc(slices.Values(r.Modules), func(a, b *profile.Module) int {
		return cmp.Compare(weight(b), weight(a))
	})
	modules = slices.DeleteFunc(modules, isKernelCode)
	for _, m := range modules {
		if doubt := l.doubtOf(m); doubt != Absent {
			return doubt, m
		}
	}
	if i := slices.IndexFunc(modules, func(m *profile.Module) bool { return modulename.IsEmulator(m.Path) }); i >= 0 {
		return Emulated, modules[i]
	}
	if len(modules) > 0 && (profile.IsScratch(modules[0].Path) && !hasID(modules[0]) || modules[0].IsMoved()) {
		return Anonymous, modules[0]
	}
	return Absent, nil
}

func (l *Locator) doubtOf(m *profile.Module) Doubt {
	if m.Space == profile.Symbols {
		if l.opts.Profiled == "" && l.program.Go == nil && l.program.Image.Section(".symtab") == nil {
			return NoSymbols
		}
		return Absent
	}
	named := l.hasName(m) || m.Path == ""
	best := l.bestFit(m)
	evidence := l.evidence(best)
	own, _ := l.program.Image.BuildID()
	isInMemory := m.IsMoved() || profile.IsAnonymous(m.Path)
	switch {
	case m.IsMoved() && named && (!hasID(m) || sameID(m.BuildID, own)):
		return Anonymous
	case named && evidence > 0:
		return OtherID
	case named && best.fit > 0 && !hasID(m):
		return Unwitnessed
	case named:
		return OtherCode
	case evidence >= minFitIfLikely && !l.userVouches() && l.mayBeRenamed(m):
		return OtherName
	case evidence > 0 && !isInMemory && (!hasID(m) || len(own) == 0):
		return Unproved
	}
	return Absent
}
