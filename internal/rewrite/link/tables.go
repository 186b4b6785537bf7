package link

import (
	"context"
	"debug/elf"
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/sframe"
)

// writeTables adds Go's function table, the unwind tables, the probes and the origin map.
func (d *description) writeTables(ctx context.Context, w *elfimage.Writer, program *lift.Program) error {
	if len(d.goFragments) > 0 {
		program.Go.Rebuild(w, slices.Concat(d.goFragments, d.goAdapters), len(program.Frames.FDEs) > 0)
	}
	if len(d.native) > 0 {
		if err := program.Frames.Rebuild(ctx, program.Workers, w, d.native, d.origins); err != nil {
			return err
		}
		if err := sframe.Rebuild(w, program.Image, d.origins); err != nil {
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
