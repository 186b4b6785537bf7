package hook

import (
	"debug/elf"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/profile/format/counts"
)

// Runtime is what a counting copy has besides its copies.
type Runtime struct {
	img      *elfimage.Image
	layout   *counts.Layout
	to       Destination
	counters *elfimage.NewSection // and after them, the routine's workspace
	code     *elfimage.NewSection
}

// Start adds the counters to w, and room for the routine that maps their file over them.
// Until that runs they are ordinary zeroed memory, so code that runs even earlier is counted too.
func Start(w *elfimage.Writer, img *elfimage.Image, layout *counts.Layout, to Destination) *Runtime {
	r := &Runtime{img: img, layout: layout, to: to}
	r.counters = w.Add(origin.CountersSection, elf.PF_R|elf.PF_W, img.Arch.PageSize)
	r.counters.Reserve(uint64(r.countersSize()) + workspaceSize)
	r.code = w.Add(origin.HookSection, elf.PF_R|elf.PF_X, 16)
	code, _ := r.assemble(0) // only for its length
	r.code.Fill(code)
	return r
}

// Counters returns the address of the first counter.
func (r *Runtime) Counters() uint64 { return r.counters.Addr }

// Finish adds the routine's data among the read-only sections, and makes the program start with the routine.
func (r *Runtime) Finish(w *elfimage.Writer) error {
	section := w.Add(origin.HookSection+".data", elf.PF_R, 8)
	code, data := r.assemble(section.Addr)
	r.code.Fill(code)
	section.Fill(data)
	w.AddFunction("temper_start_counting", r.code.Addr, r.code.Size)
	return w.StartAt(r.code.Addr)
}

func (r *Runtime) fileSize() int64 { return int64(r.layout.Size) }

func (r *Runtime) countersSize() int64 { return int64(r.layout.Size - r.layout.CountersAt) }
