package perfdata

import "fmt"

// traceKind is perf's number for a unit that writes a trace in a form of its own, which only perf decodes.
type traceKind uint32

// The kinds, from enum auxtrace_type.
const (
	intelPT   traceKind = 1
	coreSight traceKind = 3
	armSPE    traceKind = 4
)

// checkHasMoreThanTrace fails for a recording that has a trace in place of samples.
func (d *decoder) checkHasMoreThanTrace() error {
	if d.trace == 0 || d.samples > 0 {
		return nil
	}
	name, synthesized := "a processor's trace", "i10000il"
	switch d.trace {
	case intelPT:
		name = "a trace of Intel PT"
	case coreSight:
		name = "a trace of CoreSight ETM"
	case armSPE: // whose records are samples already, and have no history of branches
		name, synthesized = "the records of Arm's SPE", "i1i"
	}
	const format = "holds only %s, which Temper does not decode; " +
		"give what 'perf inject --itrace=%s --strip -i FILE -o SAMPLES' writes"
	return fmt.Errorf(format, name, synthesized)
}
