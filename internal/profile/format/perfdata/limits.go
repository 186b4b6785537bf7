package perfdata

import "fmt"

// A recording may be of any length, but a few bytes of it can describe much that must be remembered. These limits keep
// each table under 100 MB, and are far above what a whole machine's recording has.
const (
	maxEvents    = 1 << 14
	maxCounters  = 1 << 20 // an event has one for each processor or thread
	maxProcesses = 1 << 19
	maxMappings  = 1 << 20 // in all processes and the kernel; one small fork record copies any number
	// maxFileMemory bounds the modules, each of which takes about moduleMemory besides its path.
	maxFileMemory, moduleMemory = 96 << 20, 500
)

// checkLimits is called after each record that may have added to a table.
func (d *decoder) checkLimits() error {
	switch {
	case len(d.events.all) > maxEvents || len(d.events.byID) > maxCounters:
		return fmt.Errorf("has over %d events or %d counters of them; record fewer events", maxEvents, maxCounters)
	case d.modules.memory > maxFileMemory:
		return fmt.Errorf("names more files than fit in %d MiB; record fewer processes", maxFileMemory>>20)
	}
	return nil
}

func (ps *processes) checkLimits() error {
	switch {
	case ps.mappings+len(ps.kernel) > maxMappings:
		return fmt.Errorf("has over %d mappings at one time; record fewer processes", maxMappings)
	case len(ps.byPID) > maxProcesses:
		return fmt.Errorf("has over %d processes at one time; record fewer of them", maxProcesses)
	}
	return nil
}
