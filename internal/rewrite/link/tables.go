package link

import (
	"context"
	"debug/elf"
	"strings"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/debuginfo"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
)

// writeTables adds the symbols of the copies, Go's function table, the unwind tables, the probes and the origin map.
func (d *description) writeTables(ctx context.Context, w *elfimage.Writer, program *lift.Program) error {
	d.addSymbols(w, program)
	if len(d.goFragments) > 0 {
		program.Go.Rebuild(w, d.goFragments, len(program.Frames.FDEs) > 0)
	}
	if len(d.native) > 0 {
		if err := program.Frames.Rebuild(ctx, program.Workers, w, d.native, d.origins); err != nil {
			return err
		}
	}
	w.RepeatProbes(d.probes)
	encoded, err := d.origins.Encode()
	if err != nil {
		return err
	}
	w.Add(origin.Section, elf.PF_R, 1).Fill(encoded)
	return nil
}

func addStamp(w *elfimage.Writer, original *elfimage.Image) {
	header := elf.Section64{Type: uint32(elf.SHT_PROGBITS), Addralign: 1}
	stamp := origin.StampOf(original.Data)
	w.AddUnloaded(elfimage.Section{Name: origin.StampSection, Section64: header}, stamp.Encode())
}

func (d *description) addSymbols(w *elfimage.Writer, program *lift.Program) {
	for _, f := range d.goFragments {
		w.AddFunction(d.symbol(program, f.Func.Entry, f.Addr), f.Addr, uint64(f.Size))
	}
	for _, piece := range d.native {
		first, _ := d.origins.Lookup(piece.Start)
		w.AddFunction(d.symbol(program, first.Described(), piece.Start), piece.Start, piece.End-piece.Start)
	}
}

// symbol names the fragment at start, which is a copy of the function that holds old. The fragment that the function is
// entered by gets the function's own name, so that profiles and breakpoints find it. The other gets the suffix that
// debuggers and demanglers know from GCC.
func (d *description) symbol(program *lift.Program, old, start uint64) string {
	f := program.FunctionAt(old)
	name := program.Name(f)
	if d.entries[f.Addr] == start || strings.HasSuffix(name, ".cold") {
		return name
	}
	return name + ".cold"
}

// carryDebugInfo extends the DWARF to the copies. The program is right without it, so a failure is only a warning.
func carryDebugInfo(
	ctx context.Context, w *elfimage.Writer, program *lift.Program, origins *origin.Map, patches []uint64,
) (warnings []string) {
	img := program.Image
	switch {
	case debuginfo.Has(img):
		moved := debuginfo.Rewrite{Original: img, Go: program.Go, Origins: origins, Patches: patches}
		if err := debuginfo.Carry(ctx, program.Workers, w, moved); err != nil {
			return []string{"the DWARF debug information is dropped: " + err.Error()}
		}
	case img.Section(".gnu_debuglink") != nil:
		return []string{"the link to a separate debug file is dropped, since that describes the original; " +
			"temper addr gives its addresses"}
	}
	return nil
}
