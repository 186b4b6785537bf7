package temper

import (
	"context"
	"debug/elf"
	"fmt"
	"strings"

	"github.com/temper-opt/temper/internal/counting"
	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/emit"
	"github.com/temper-opt/temper/internal/origin"
	"github.com/temper-opt/temper/internal/unwind"
	"github.com/temper-opt/temper/internal/verify"
)

// build links the copies into the program, rebuilds its tables, and returns the verified file.
// runtime is nil unless the copies count.
func (in *input) build(ctx context.Context, w *elfimage.Writer, copies []*emit.Copy, runtime *counting.Runtime, progress Progress) ([]byte, error) {
	file, err := in.write(ctx, w, copies, runtime)
	if err != nil {
		return nil, fmt.Errorf("cannot rewrite %s: %w", in.path, err)
	}
	progress.start("verifying")
	written, err := elfimage.Parse(file)
	if err == nil {
		_, err = verify.Check(ctx, in.Image, written)
	}
	if err != nil {
		return nil, fmt.Errorf("the rewrite of %s failed verification, which is a fault in Temper; --skip may get round it: %w", in.path, err)
	}
	return file, nil
}

func (in *input) write(ctx context.Context, w *elfimage.Writer, copies []*emit.Copy, runtime *counting.Runtime) ([]byte, error) {
	var counters uint64
	if runtime != nil {
		counters = runtime.Counters()
	}
	linked, err := emit.Link(ctx, w, in.Program, copies, counters)
	if err != nil {
		return nil, err
	}
	// From here on, everything derives from the origin map.
	runs, err := in.Frames.Runs(linked.Origins)
	if err != nil {
		return nil, err
	}
	if err := in.Frames.Rebuild(ctx, w, runs, linked.LandingPad); err != nil {
		return nil, err
	}
	for _, run := range runs {
		w.AddFunction(in.nameOf(&run, linked), run.Start, run.End-run.Start)
	}
	w.RepeatProbes(linked.Probes)
	origins, err := linked.Origins.Encode()
	if err != nil {
		return nil, err
	}
	w.Add(origin.Section, elf.PF_R, 1).Fill(origins)
	if runtime != nil {
		if err := runtime.Finish(w); err != nil {
			return nil, err
		}
	}
	return w.Bytes()
}

// nameOf gives the run that a function is entered by the function's own name, so that profiles and breakpoints find it.
// The others get the suffix that debuggers and demanglers know from GCC.
func (in *input) nameOf(run *unwind.Run, linked *emit.Linked) string {
	f := in.FunctionAt(in.Frames.FDEs[run.FDE].Start)
	name := in.Name(f)
	if linked.Entry(f.Addr) == run.Start || strings.HasSuffix(name, ".cold") {
		return name
	}
	return name + ".cold"
}
