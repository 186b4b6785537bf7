package debuginfo

import (
	"errors"
	"sync/atomic"
)

// Any number of entries may share one table or list, and each gets its own in the output.
// docs/safety.md states these limits.
const (
	maxExpansion  = 64  // of the compressed sections, over the file
	maxWork       = 64  // bytes, entries and extents read or written, over the size of the sections and the moves
	maxAttributes = 128 // of an entry; compilers write about twenty
	maxDepth      = 10000
	workForMove   = 16 // a move counts as so many bytes, since every live variable is mapped through it
	maxSection    = 1<<32 - 1<<4
	slack         = 1 << 20
)

func errExcessive() error { return errors.New("it describes far more than a file of its size can") }

// A workLimit holds the work that is left. Whether it runs out does not depend on the order of the goroutines.
type workLimit struct{ left atomic.Int64 }

func (l *workLimit) grant(size int) { l.left.Add(maxWork * int64(size)) }

func (l *workLimit) spend(work int) error {
	left := l.left.Add(-int64(work))
	if left < -slack {
		return errExcessive()
	}
	return nil
}

// A task is the work on one unit. It keeps its first error, after which what it yields is of no use.
type task struct {
	limit  *workLimit
	unpaid int
	err    error
}

func (t *task) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// spend reports whether the task may go on. It pays in large amounts, since all workers share the limit.
func (t *task) spend(work int) bool {
	const largest = 1 << 12
	t.unpaid += work
	if t.unpaid > largest {
		return t.finish() == nil
	}
	return t.err == nil
}

func (t *task) finish() error {
	t.fail(t.limit.spend(t.unpaid))
	t.unpaid = 0
	return t.err
}
