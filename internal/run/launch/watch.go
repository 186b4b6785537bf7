package launch

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Unused calls run, and reports whether it is certain that no process opened the current version
// meanwhile, to execute, load or read it. Where the kernel will not watch the file, nothing is certain.
func (s *StandIn) Unused(run func() error) (bool, error) {
	watcher, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return false, run()
	}
	defer func() { _ = unix.Close(watcher) }()
	if _, err := unix.InotifyAddWatch(watcher, s.file, unix.IN_OPEN|unix.IN_ONESHOT); err != nil {
		return false, run()
	}
	if err := run(); err != nil {
		return false, err
	}
	_, err = unix.Read(watcher, make([]byte, unix.SizeofInotifyEvent))
	return errors.Is(err, unix.EAGAIN), nil
}
