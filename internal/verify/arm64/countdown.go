package arm64

import "github.com/temper-opt/temper/internal/verify/machine"

// No countdown, refill or sampler is known, so a file that has one fails.

func (*rules) ReadCountdown([]byte, uint64, bool) (machine.Countdown, bool) {
	return machine.Countdown{}, false
}

func (*rules) ReadRefill([]byte, uint64, *machine.Countdown, bool) (machine.Counter, bool) {
	return machine.Counter{}, false
}

func (*rules) ReadSampler([]byte, uint64, machine.Site, bool) (machine.Counter, bool) {
	return machine.Counter{}, false
}
