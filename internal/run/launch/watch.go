package launch

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Unused calls run, and reports whether it is certain that no process opened the current version meanwhile.
func (s *StandIn) Unused(run func() error) (bool, error) { return Unopened([]string{s.file}, run) }

// Unopened calls run, and reports whether it is certain that no process opened any of the files meanwhile, to execute,
// load or read it. Where the kernel will not watch them, nothing is certain.
func Unopened(files []string, run func() error) (bool, error) {
	watcher, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return false, run()
	}
	defer func() { _ = unix.Close(watcher) }()
	for _, file := range files {
		if _, err := unix.InotifyAddWatch(watcher, file, unix.IN_OPEN|unix.IN_ONESHOT); err != nil {
			return false, run()
		}
	}
	if err := run(); err != nil {
		return false, err
	}
	_, err = unix.Read(watcher, make([]byte, unix.SizeofInotifyEvent))
	return errors.Is(err, unix.EAGAIN), nil
}
