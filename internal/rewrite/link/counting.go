package link

import (
	"debug/elf"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// counting is what a counting copy has besides its copies. An optimized program has a nil one.
type counting struct {
	target         target.Target
	routine        target.Routine
	counters       *elfimage.NewSection // and after them, the routine's workspace and the banks
	size, pageSize uint64               // of that section
	code           *elfimage.NewSection
}

// addCounting adds to w the routine that maps the counters' file over them. The counters come first, unless they would
// take up the reach of the jumps between the old code and the new.
func addCounting(w *elfimage.Writer, t target.Target, arch *isa.Arch, spec *hook.Spec) *counting {
	if spec == nil {
		return nil
	}
	c := &counting{target: t, routine: t.CountingRoutine(*spec), pageSize: arch.PageSize}
	c.size = spec.CountersSize() + c.routine.WorkspaceSize + spec.Banks.Size()
	if arch.Reach > elfimage.AddressLimit {
		c.needCounters(w)
	}
	c.code = w.Add(origin.HookSection, elf.PF_R|elf.PF_X, uint64(t.Padding().Alignment))
	c.code.Fill(c.routine.Code)
	return c
}

// needCounters returns the counters' section, and adds it to w if it is not there yet.
func (c *counting) needCounters(w *elfimage.Writer) *elfimage.NewSection {
	if c == nil {
		return nil
	}
	if c.counters == nil {
		c.counters = w.Add(origin.CountersSection, elf.PF_R|elf.PF_W, c.pageSize)
		c.counters.Reserve(c.size)
	}
	return c.counters
}

// finish adds the routine's data among the read-only sections, and makes the program start with the routine.
func (c *counting) finish(w *elfimage.Writer) error {
	if c == nil {
		return nil
	}
	data := w.Add(origin.HookSection+".data", elf.PF_R, 8).Fill(c.routine.Data)
	bases := [target.Bases]uint64{target.InData: data.Addr, target.InCounters: c.counters.Addr}
	for _, fixup := range c.routine.Fixups {
		c.target.Apply(c.code.Data, c.code.Addr, fixup.Field, bases[fixup.Base]+fixup.Offset)
	}
	w.AddFunction("temper_start_counting", c.code.Addr, c.code.Size)
	return w.StartAt(c.code.Addr)
}
