package rewrite

import (
	"context"
	"debug/elf"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/debuginfo"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/emit"
	"github.com/temper-opt/temper/internal/rewrite/hook"
)

type writer struct {
	*lift.Program
	debugWarnings []string
}

func (in *writer) write(ctx context.Context, w *elfimage.Writer, copies []*emit.Copy, runtime *hook.Runtime) ([]byte, error) {
	var counters uint64
	if runtime != nil {
		counters = runtime.Counters()
	}
	fragments, err := in.describeGo(ctx, copies)
	if err != nil {
		return nil, err
	}
	linked, err := emit.Link(ctx, w, in.Program, copies, counters)
	if err != nil {
		return nil, err
	}
	// From here on, everything derives from the origin map.
	in.rebuildGo(w, fragments, linked)
	if err := in.rebuildFrames(ctx, w, linked); err != nil {
		return nil, err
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
	// A counting copy gets it too, since some runtimes read it to name their callers.
	in.debugWarnings = in.carryDebugInfo(ctx, w, linked)
	return w.Bytes()
}

// carryDebugInfo extends the DWARF to the copies. The program is right without it, so a failure is only a warning.
func (in *writer) carryDebugInfo(ctx context.Context, w *elfimage.Writer, linked *emit.Linked) (warnings []string) {
	if debuginfo.Has(in.Image) {
		moved := debuginfo.Rewrite{Original: in.Image, Go: in.Go, Origins: linked.Origins, Patches: linked.Patches}
		if err := debuginfo.Carry(ctx, in.Workers, w, moved); err != nil {
			return []string{"the DWARF debug information is dropped: " + err.Error()}
		}
	} else if in.Image.Section(".gnu_debuglink") != nil {
		return []string{"the link to a separate debug file is dropped, since that describes the original; temper addr gives its addresses"}
	}
	return nil
}

func (in *writer) rebuildFrames(ctx context.Context, w *elfimage.Writer, linked *emit.Linked) error {
	if len(linked.Native) == 0 {
		return nil
	}
	for _, piece := range linked.Native {
		old := linked.Origins.Spans[linked.Origins.Find(piece.Start)].Described()
		w.AddFunction(in.nameOf(old, piece.Start, linked), piece.Start, piece.End-piece.Start)
	}
	return in.Frames.Rebuild(ctx, in.Workers, w, linked.Native, linked.Origins)
}

// goFragment is a piece of a Go function's copy, with its tables.
type goFragment struct {
	code   *emit.Fragment
	tables *gotables.Fragment
}

// describeGo makes the pc tables of the Go copies. They need no addresses, and say how much room each fragment takes.
func (in *writer) describeGo(ctx context.Context, copies []*emit.Copy) ([]goFragment, error) {
	if in.Go == nil {
		return nil, nil
	}
	byCopy := make([][]goFragment, len(copies))
	err := in.Workers.Each(ctx, len(copies), func() func(int) error {
		describer := in.Go.NewDescriber()
		return func(i int) error {
			f := copies[i].Function.Go
			if f == nil {
				return nil
			}
			for code := range copies[i].Fragments {
				tables, err := describer.Describe(f, code.Spans, code.Size())
				if err != nil {
					return err
				}
				code.Lead, code.Trail, byCopy[i] = tables.Lead, tables.Trail, append(byCopy[i], goFragment{code, tables})
			}
			return nil
		}
	})
	return slices.Concat(byCopy...), err
}

func (in *writer) rebuildGo(w *elfimage.Writer, fragments []goFragment, linked *emit.Linked) {
	if len(fragments) == 0 {
		return
	}
	tables := make([]*gotables.Fragment, len(fragments))
	for i, f := range fragments {
		tables[i], f.tables.Addr = f.tables, f.code.Addr
		w.AddFunction(in.nameOf(f.tables.Func.Entry, f.code.Addr, linked), f.code.Addr, uint64(f.tables.Size))
	}
	in.Go.Rebuild(w, tables, len(in.Frames.FDEs) > 0)
}

// nameOf gives the code that a function is entered by the function's own name, so that profiles and breakpoints find it.
// The others get the suffix that debuggers and demanglers know from GCC.
func (in *writer) nameOf(old, start uint64, linked *emit.Linked) string {
	f := in.FunctionAt(old)
	name := in.Name(f)
	if linked.Entry(f.Addr) == start || strings.HasSuffix(name, ".cold") {
		return name
	}
	return name + ".cold"
}
