package perfdata

import (
	"slices"

	"github.com/temper-opt/temper/internal/profile"
)

const (
	// maxEnded is how many ended processes are remembered, for the samples that trail their last record.
	maxEnded = 1024
	// kernelStart is where the upper half of a 64-bit address space begins.
	kernelStart = 1 << 63
)

type mapping struct {
	start, end, offset uint64
	module             *profile.Module
}

// addressSpace holds mappings that do not overlap, by address.
type addressSpace []mapping

// after returns the index of the first mapping that ends after an address.
func (s addressSpace) after(address uint64) int {
	low, high := 0, len(s)
	for low < high {
		if middle := (low + high) / 2; s[middle].end <= address {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

func (s addressSpace) find(address uint64) *mapping {
	if i := s.after(address); i < len(s) && s[i].start <= address {
		return &s[i]
	}
	return nil
}

// with returns the space with m in it, and what m leaves of the mappings that it covers.
func (s addressSpace) with(m mapping) addressSpace {
	if m.start >= m.end {
		return s
	}
	first, past := s.after(m.start), s.after(m.end)
	pieces := make([]mapping, 0, 3)
	if first < len(s) && s[first].start < m.start {
		pieces = append(pieces, mapping{s[first].start, m.start, s[first].offset, s[first].module})
	}
	pieces = append(pieces, m)
	if past < len(s) && s[past].start < m.end {
		cut := s[past]
		pieces = append(pieces, mapping{m.end, cut.end, cut.offset + m.end - cut.start, cut.module})
		past++
	}
	return slices.Replace(s, first, past, pieces...)
}

type process struct {
	pid          uint32
	space        addressSpace
	otherThreads int
	mainEnded    bool
}

// processes follows what each process has mapped.
type processes struct {
	modules  *modules
	byPID    map[uint32]*process
	ended    []*process
	mappings int // in all processes

	kernel      addressSpace
	wholeKernel mapping // stands in where the file does not say where the kernel is

	// Most addresses are in the same process and mapping as the one before.
	currentPID uint32
	current    addressSpace
	recent     mapping
}

func newProcesses(modules *modules) processes {
	return processes{
		modules:     modules,
		byPID:       map[uint32]*process{},
		currentPID:  noProcess,
		wholeKernel: mapping{kernelStart, uint64(profile.Elsewhere), kernelStart, modules.named(kernelPath, nil)},
	}
}

func (ps *processes) apply(c *change) error {
	p := ps.byPID[c.pid]
	if p == nil {
		p = ps.start(c.pid, nil)
	}
	switch c.kind {
	case mapped:
		ps.mappings -= len(p.space)
		p.space = p.space.with(c.mapping)
		ps.mappings += len(p.space)
	case mappedScratch:
		ps.mappings -= len(p.space)
		p.space = p.space.withScratch(c.mapping, ps.modules)
		ps.mappings += len(p.space)
	case mappedInKernel:
		ps.kernel = ps.kernel.with(c.mapping)
	case replaced:
		ps.start(c.pid, nil)
	case forked:
		ps.start(c.pid, slices.Clone(ps.spaceOf(c.parent)))
	case threadStarted:
		p.otherThreads++
	case threadEnded:
		p.otherThreads--
		ps.retireIfEnded(p)
	case mainThreadEnded:
		p.mainEnded = true
		ps.retireIfEnded(p)
	}
	ps.current = ps.spaceOf(ps.currentPID)
	ps.recent = mapping{}
	return ps.checkLimits()
}

func (ps *processes) spaceOf(pid uint32) addressSpace {
	if p := ps.byPID[pid]; p != nil {
		return p.space
	}
	return nil
}

func (ps *processes) start(pid uint32, space addressSpace) *process {
	ps.forget(ps.byPID[pid])
	p := &process{pid: pid, space: space}
	ps.byPID[pid] = p
	ps.mappings += len(space)
	return p
}

func (ps *processes) forget(p *process) {
	if p != nil && ps.byPID[p.pid] == p {
		ps.mappings -= len(p.space)
		p.space = nil
		delete(ps.byPID, p.pid)
	}
}

func (ps *processes) retireIfEnded(p *process) {
	if !p.mainEnded || p.otherThreads > 0 {
		return
	}
	ps.ended = append(ps.ended, p)
	if len(ps.ended) > maxEnded {
		ps.forget(ps.ended[0])
		ps.ended = ps.ended[1:]
	}
}

// enter picks the process in which locate looks.
func (ps *processes) enter(pid uint32) {
	if pid != ps.currentPID {
		ps.currentPID = pid
		ps.current = ps.spaceOf(pid)
		ps.recent = mapping{}
	}
}

// site is a place in a module, or in none.
type site struct {
	module *profile.Module
	place  profile.Place
}

func (ps *processes) locate(address uint64) site {
	if m := &ps.recent; address-m.start < m.end-m.start {
		return site{m.module, profile.Place(address - m.start + m.offset)}
	}
	return ps.search(address)
}

func (ps *processes) search(address uint64) site {
	m := ps.current.find(address)
	if m == nil {
		m = ps.kernel.find(address)
	}
	switch {
	case m != nil:
		ps.recent = *m
	case address >= ps.wholeKernel.start && address < ps.wholeKernel.end:
		m = &ps.wholeKernel
	default:
		return site{}
	}
	return site{m.module, profile.Place(address - m.start + m.offset)}
}
