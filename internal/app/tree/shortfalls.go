package tree

import (
	"fmt"
	"slices"
)

// shortfalls gathers how a copy differs from its original, as one warning for each kind of difference.
type shortfalls struct{ kinds []shortfall }

type shortfall struct {
	before, after string // the words around the names
	first         string
	count         int
}

func (s *shortfalls) lacks(name string, missing []string) {
	for _, item := range missing {
		s.add(item+" could not be carried over for ", name, "")
	}
}

func (s *shortfalls) leftOut(name, reason string) { s.add("the output lacks ", name, ": "+reason) }

func (s *shortfalls) narrowed(original string) {
	s.add("the copy of ", original, " is closed to other users, since a folder above the original is")
}

func (s *shortfalls) add(before, name, after string) {
	i := slices.IndexFunc(s.kinds, func(k shortfall) bool { return k.before == before && k.after == after })
	if i < 0 {
		s.kinds = append(s.kinds, shortfall{before: before, after: after, first: name, count: 1})
		return
	}
	s.kinds[i].count++
}

func (s *shortfalls) warnings() (warnings []string) {
	for _, kind := range s.kinds {
		names := printable(kind.first)
		if kind.first == "." {
			names = "the folder itself"
		}
		if kind.count > 1 {
			names += fmt.Sprintf(" and %d more", kind.count-1)
		}
		warnings = append(warnings, kind.before+names+kind.after)
	}
	return warnings
}
