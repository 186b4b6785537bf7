package verify

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
)

// faults gathers what one step finds wrong, so that the step can go on to the other functions.
// The result does not depend on the order in which they are found.
type faults struct {
	mutex      sync.Mutex
	inFunction *Violation // the first by address
	elsewhere  *Violation
	functions  map[uint64]bool
}

// blame records err, if there is one, as a fault of the original's functions that hold the addresses.
// The file then fails when the step ends.
func (c *checker) blame(err error, oldAddrs ...uint64) {
	if err == nil {
		return
	}
	var v *Violation
	if !errors.As(err, &v) {
		v = &Violation{Kind: BadCopy, Detail: err.Error()}
	}
	f := &c.faults
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.functions == nil {
		f.functions = map[uint64]bool{}
	}
	first := &f.elsewhere
	for _, addr := range oldAddrs {
		if old := c.oldFunctionAt(addr); old != nil {
			f.functions[old.start] = true
			first = &f.inFunction
		}
	}
	if *first == nil || v.precedes(*first) {
		*first = v
	}
}

// blameCopy blames the functions that a piece of new code stands for. Inlined code counts as its outermost
// caller's, since that function's copy holds it.
func (c *checker) blameCopy(err error, piece *function) {
	if err == nil {
		return
	}
	spans := piece.spans[:len(piece.spans)-1]
	oldAddrs := []uint64{c.ownerOfSpan(spans[0])}
	for _, span := range spans {
		if span.Kind.IsWork() {
			oldAddrs = append(oldAddrs, c.ownerOfSpan(span))
		}
	}
	c.blame(err, oldAddrs...)
}

func (v *Violation) precedes(w *Violation) bool {
	return cmp.Or(cmp.Compare(v.Addr, w.Addr), cmp.Compare(v.Kind, w.Kind), cmp.Compare(v.Detail, w.Detail)) < 0
}

// verdict returns the violation that stands for all that were found, or nil. One that is in no function comes first,
// since leaving functions out would not mend it.
func (f *faults) verdict() error {
	switch {
	case f.elsewhere != nil:
		return f.elsewhere
	case f.inFunction != nil:
		f.inFunction.Functions = slices.Sorted(maps.Keys(f.functions))
		return f.inFunction
	}
	return nil
}

// blameCopied blames a function that has a copy, although it had to stay where it was.
// It also blames those that have the function inlined, since they hold copies of its code too.
func (c *checker) blameCopied(f *function, reason string) {
	c.blame(violation(BadCopy, f.start, reason), append([]uint64{f.start}, f.hosts...)...)
}
