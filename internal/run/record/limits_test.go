package record

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestRefusalsNameTheSetting(t *testing.T) {
	usual, strict := limits{2, 100_000, 516}, limits{3, 1000, 516}
	_, tooFast := strict.frequency(1001)
	for want, err := range map[string]error{
		"sysctl kernel.perf_event_paranoid=2":     strict.explainOpen(unix.EACCES, false),
		"seccomp filter":                          usual.explainOpen(unix.EPERM, true),
		"seccomp profile":                         usual.explainOpen(unix.ENOSYS, false),
		"the user who owns the process":           usual.explainOpen(unix.EACCES, true),
		"ulimit -n":                               usual.explainOpen(unix.EMFILE, true),
		"kernel.perf_event_mlock_kb from 516":     usual.explainBuffer(unix.EPERM),
		"raise kernel.perf_event_max_sample_rate": tooFast,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}

func TestDefaultFrequencyObeysTheLimit(t *testing.T) {
	for limit, want := range map[int]int{100_000: 10_000, 3000: 3000} {
		if got, err := (limits{maxRate: limit}).frequency(0); got != want || err != nil {
			t.Errorf("under a limit of %d: got %d and error %v", limit, got, err)
		}
	}
}
