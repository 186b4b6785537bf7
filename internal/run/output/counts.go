package output

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/profile/format/counts"
)

// checkCounting guards a counting copy's file. A process that has it mapped would go on counting into a file with no
// name.
func (d destination) checkCounting(name string) (warnings []string, _ error) {
	if d.stream || !counts.IsLive(d.path) {
		return nil, nil
	}
	switch err := takeLease(d.path); {
	case errors.Is(err, unix.EAGAIN):
		return nil, errors.New("a running program counts into it; name another file, or stop that program first")
	case err != nil:
		return nil, fmt.Errorf("it is a counting copy's file, and the kernel does not say whether that runs (%w); "+
			"name another file, or remove this one first", err)
	}
	const lost = " was a counting copy's file, and that copy cannot add to it any more; " +
		"give the copy another with TEMPER_PROFILE"
	return []string{name + lost}, nil
}

// takeLease shows that nobody has a file open or mapped for writing, or else fails with EAGAIN.
// Only the file's owner and root get an answer, and not on every file system.
func takeLease(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read; this ends the lease
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return err
}
