package perftest

import (
	"testing"

	"golang.org/x/sys/unix"
)

// NeedSampling skips a test where the kernel refuses perf_event_open, as it does in most containers.
func NeedSampling(t testing.TB) {
	t.Helper()
	attr := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE,
		Bits: unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
	}
	event, err := unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		t.Skipf("the kernel refuses perf_event_open: %v", err)
	}
	_ = unix.Close(event)
}
