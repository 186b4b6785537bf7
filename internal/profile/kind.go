package profile

import "slices"

// Kind says in what units a part counts. Those of different kinds cannot be added as they are.
type Kind uint8

// The kinds.
const (
	CountsKind Kind = iota
	SamplesKind
	BranchesKind
)

// Kind returns BranchesKind for a recording that has both samples and branches.
func (p Part) Kind() Kind {
	hasRuns := func(m *Module) bool { return len(m.Runs) > 0 }
	switch {
	case p.Recording == nil:
		return p.Profile.Kind
	case p.Recording.Branches > 0 || slices.ContainsFunc(p.Recording.Modules, hasRuns):
		return BranchesKind
	}
	return SamplesKind
}
