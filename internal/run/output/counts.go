package output

import (
	"errors"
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
	if isOpenForWriting(d.path) {
		return nil, errors.New("a running program counts into it; name another file, or stop that program first")
	}
	const lost = " was a counting copy's file, and that copy cannot add to it any more; " +
		"give the copy another with TEMPER_PROFILE"
	return []string{name + lost}, nil
}

// isOpenForWriting asks for a lease, which the kernel refuses while anyone has the file open or mapped for writing.
// Only the file's owner and root get an answer.
func isOpenForWriting(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // only read; this ends the lease
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}
