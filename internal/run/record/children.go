package record

import (
	"os"
	"runtime"
	"sync/atomic"
)

// Children calls work, and meanwhile records the programs that it starts from its own goroutine, until out has about
// limit bytes. If they cannot be recorded, work is called all the same.
func Children(out *os.File, limit uint64, opts Options, work func()) error {
	runtime.LockOSThread() // as in Command
	defer runtime.UnlockOSThread()
	s, err := openForChildren(opts)
	if err != nil {
		work()
		return err
	}
	defer s.close()
	var ended atomic.Bool
	copied := make(chan error)
	go func() {
		f := newFile(out, s.attr)
		_, err := s.copyTo(f, func() bool { return ended.Load() || f.size > limit })
		copied <- err
	}()
	work()
	ended.Store(true)
	return <-copied
}
