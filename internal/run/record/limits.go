package record

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// limits holds the kernel's settings that can refuse a recording.
type limits struct{ paranoid, maxRate, lockedKB int }

// userSpaceLevel is the highest perf_event_paranoid at which users may sample their own programs.
const userSpaceLevel = 2

func readLimits() limits {
	setting := func(name string, otherwise int) int {
		text, _ := os.ReadFile("/proc/sys/kernel/perf_event_" + name)
		if value, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			return value
		}
		return otherwise
	}
	return limits{
		paranoid: setting("paranoid", userSpaceLevel),
		maxRate:  setting("max_sample_rate", math.MaxInt32),
		lockedKB: setting("mlock_kb", 516),
	}
}

func (l limits) frequency(asked int) (int, error) {
	if asked > l.maxRate {
		const format = "the kernel allows %d samples a second, not %d; " +
			"ask for fewer or raise kernel.perf_event_max_sample_rate"
		return 0, fmt.Errorf(format, l.maxRate, asked)
	}
	return cmp.Or(asked, min(defaultFrequency, l.maxRate)), nil
}

// explainOpen says what to change when perf_event_open refuses even a timer.
func (l limits) explainOpen(err error, attaching bool) error {
	const container = "in a container, allow perf_event_open in its seccomp profile or add CAP_PERFMON"
	advice := ""
	switch denied := errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM); {
	case errors.Is(err, unix.ESRCH):
		return errors.New("the process has ended")
	case denied && l.paranoid > userSpaceLevel:
		const format = "kernel.perf_event_paranoid is %d: run 'sysctl kernel.perf_event_paranoid=%d' as root; %s"
		advice = fmt.Sprintf(format, l.paranoid, userSpaceLevel, container)
	case errors.Is(err, unix.EACCES) && attaching:
		advice = "record as the user who owns the process, or with CAP_PERFMON and CAP_SYS_PTRACE"
	case denied:
		advice = "kernel.perf_event_paranoid allows it, so a seccomp filter or a security module does not; " + container
	case errors.Is(err, unix.ENOSYS), errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENODEV):
		advice = "it needs CONFIG_PERF_EVENTS; " + container
	case errors.Is(err, unix.EMFILE):
		advice = "each thread takes a file descriptor on each processor, so raise the hard limit of 'ulimit -n'"
	case errors.Is(err, unix.EINVAL):
		advice = "it may have just lowered kernel.perf_event_max_sample_rate, so ask for fewer samples a second"
	default:
		return fmt.Errorf("the kernel refuses to sample: %w", err)
	}
	return fmt.Errorf("the kernel refuses to sample: %w; %s", err, advice)
}

func (l limits) explainBuffer(err error) error {
	if errors.Is(err, unix.EPERM) {
		const format = "the kernel refuses memory for samples; " +
			"end other recordings, or raise kernel.perf_event_mlock_kb from %d or 'ulimit -l'"
		return fmt.Errorf(format, l.lockedKB)
	}
	return fmt.Errorf("the kernel refuses memory for samples: %w", err)
}
