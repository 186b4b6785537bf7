package compare

import (
	"maps"
	"slices"
)

// A steady is something that the baseline did in its first turn, and whether it has since done otherwise.
type steady[T comparable] struct {
	first  T
	seen   bool
	varies bool
}

func (s *steady[T]) learn(got T) {
	if !s.seen {
		s.first, s.seen = got, true
	}
	s.varies = s.varies || got != s.first
}

func (s *steady[T]) rulesOut(got T) bool { return s.seen && !s.varies && got != s.first }

// expectedFiles is what the baseline does to the output files.
type expectedFiles struct {
	turns    int
	byName   map[string]*expectedFile
	newNames bool // a later turn has written a file that the first did not
}

type expectedFile struct {
	content steady[content]
	turns   int // in which it was written
}

func (e *expectedFiles) learn(changes map[string]content) {
	if e.byName == nil {
		e.byName = map[string]*expectedFile{}
	}
	for name, got := range changes {
		if e.byName[name] == nil {
			e.byName[name] = &expectedFile{}
			e.newNames = e.newNames || e.turns > 0 && got != content{}
		}
		e.byName[name].content.learn(got)
		e.byName[name].turns++
	}
	e.turns++
}

// difference returns the first file that another version treats as the baseline never does, or no name.
func (e *expectedFiles) difference(changes map[string]content) (name string, _ Difference) {
	for _, name := range slices.Sorted(maps.Keys(e.byName)) {
		want := e.byName[name]
		got, changed := changes[name]
		isRemoved := changed && got == content{}
		switch {
		case want.content.first == content{}: // it was left from before, and may be gone by now
		case (!changed || isRemoved) && want.turns == e.turns:
			return name, FileMissing
		case changed && !isRemoved && want.content.rulesOut(got):
			return name, FileContent
		}
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if e.byName[name] == nil && !e.newNames {
			return name, FileExtra
		}
	}
	return "", 0
}

// sortOut returns how many files the baseline always writes alike, and the names of the others that it writes.
func (e *expectedFiles) sortOut() (checked int, unchecked []string) {
	for _, name := range slices.Sorted(maps.Keys(e.byName)) {
		switch file := e.byName[name]; {
		case !file.content.varies && file.content.first == content{}:
		case file.content.varies || file.turns < e.turns:
			unchecked = append(unchecked, name)
		default:
			checked++
		}
	}
	return checked, unchecked
}
