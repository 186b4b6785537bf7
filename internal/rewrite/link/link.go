// Package link places the copies, joins them with each other and with the old code, and writes the new file.
package link

import (
	"context"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/rewrite/emit"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// Input is what goes into a file.
type Input struct {
	Program *lift.Program
	Target  target.Target
	// Copies is in the order in which they are placed.
	Copies []*emit.Copy
	// Counting is nil unless the copies count.
	Counting *hook.Spec
	// Stamp asks for a section that identifies the whole original file.
	Stamp bool
	Debug Debug
}

// File returns the bytes of the new file, and says what has become of the debug information.
//
// New sections follow the old memory in the order of their addition. Each table comes after all that it refers to, so
// it is written once, with final addresses.
func File(ctx context.Context, in Input) (file []byte, debug DebugInfo, err error) {
	program := in.Program
	w := elfimage.NewWriter(program.Image, program.Referenced)

	// The code.
	goTables, err := describeGo(ctx, program, in.Copies)
	if err != nil {
		return nil, debug, err
	}
	adapters, err := newGoAdapters(program, in.Target, goTables)
	if err != nil {
		return nil, debug, err
	}
	counting := addCounting(w, in.Target, program.Arch, in.Counting)
	placed := place(w, in, goTables, adapters, counting)
	if err := placed.routeBranches(in.Target); err != nil {
		return nil, debug, err
	}
	placed.pointers = placed.reaimPointers(w, program, in.Counting != nil)
	if err := placed.writeCode(ctx, program.Workers, in.Target); err != nil {
		return nil, debug, err
	}
	placed.writeJumpTables()
	patches := placed.patchEntries(w, in.Target)
	placed.reaimBranches(w, in.Target, program, patches)

	// What describes it. The copies' bytes are no longer needed from here on.
	description := placed.describe(program)
	unnamed := description.addSymbols(w, program)
	description.addLabels(w, program)
	if err := description.writeTables(ctx, w, program); err != nil {
		return nil, debug, err
	}
	if err := counting.finish(w); err != nil {
		return nil, debug, err
	}
	if in.Stamp {
		addStamp(w, program.Image)
	}
	// A counting copy gets the debug information too, since some runtimes read it to name their callers.
	dwarf := description.dwarfSource(in, patches)
	dropped, err := dwarf.addTo(ctx, w)
	if err != nil {
		return nil, debug, err
	}

	file, err = w.Bytes()
	if err != nil {
		return nil, debug, err
	}
	return file, DebugInfo{append(unnamed, dropped...), dwarf.pending(w)}, nil
}
