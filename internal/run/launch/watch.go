package launch

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"
)

// Unused calls run, and reports whether it is certain that no process opened the current version meanwhile.
func (s *StandIn) Unused(run func() error) (bool, error) {
	unopened, err := Unopened([]string{s.file}, run)
	return len(unopened) > 0, err
}

// Unopened calls run, and returns the files of which it is certain that no process opened them meanwhile, to execute,
// load or read them. Where the kernel will not watch them, nothing is certain.
func Unopened(files []string, run func() error) ([]string, error) {
	watcher, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, run()
	}
	defer func() { _ = unix.Close(watcher) }()
	watches := map[string]int{}
	for _, file := range files {
		watches[file], err = unix.InotifyAddWatch(watcher, file, unix.IN_OPEN|unix.IN_ONESHOT)
		if err != nil {
			return nil, run()
		}
	}
	if err := run(); err != nil {
		return nil, err
	}
	fired := firedWatches(watcher)
	const overflow = -1
	wasOpened := func(file string) bool { return fired[watches[file]] || fired[overflow] }
	return slices.DeleteFunc(slices.Clone(files), wasOpened), nil
}

// firedWatches empties the queue. The event of a file has no name, so all have the same size.
func firedWatches(watcher int) map[int]bool {
	fired := map[int]bool{}
	event := make([]byte, unix.SizeofInotifyEvent)
	for {
		if _, err := unix.Read(watcher, event); err != nil {
			return fired
		}
		fired[int(int32(binary.NativeEndian.Uint32(event)))] = true
	}
}
