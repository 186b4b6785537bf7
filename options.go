package temper

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/layout"
)

// Options configures [Optimize]. It needs Output or Report, and at least one of Train, Profiles and All.
type Options struct {
	// Output is the path of the optimized program.
	Output string
	// Report is the path of an HTML page that shows what was done. With no Output, only the page is written.
	Report string

	// Train holds shell commands that exercise the program, for which {} stands.
	Train []string
	// TrainIgnoreStatus lets them fail, as test suites and killed servers do.
	TrainIgnoreStatus bool
	// TrainOutput gets what they print. If it is nil, only the end of a failure's is shown, in the error.
	TrainOutput io.Writer
	// Profiles holds the paths or URLs of existing profiles, in any formats. They and the counts of Train add up.
	Profiles []string
	// ProfiledBinary is the file that they were taken on, if that was rewritten from the program or has its symbols.
	// By default it is looked for at the path that a profile records.
	ProfiledBinary string
	// IgnoreBuildID takes a recording of a file with the program's name to be of the program, whatever its build id.
	IgnoreBuildID bool
	// MinMatch is the least share of a profile that must match the program. Zero means 0.3, and a negative one accepts any.
	MinMatch float64
	// SaveProfile is where to keep that sum, if anywhere.
	SaveProfile string

	// Inference repairs the counts. With no costs, it takes those that suit the kind of profile.
	Inference infer.Options
	// ZeroCount says how a zero is read that is not exact. An exact one is always cold.
	ZeroCount freq.ZeroCount

	Blocks     layout.BlockOrder
	Clustering layout.Clustering
	Functions  layout.FunctionOrder
	ColdBlocks ColdBlocks
	// NoInline keeps every call, so that breakpoints, probes and crash reports see each function. DWARF implies it.
	NoInline bool
	// Seed drives the random orders.
	Seed uint64
	// All copies every eligible function, whether it ran or not.
	All bool
	Selection
	// AllowUnknownGo accepts a program from a Go toolchain that Temper has not been checked against, if its tables have
	// the known structure. A comparison implies it.
	AllowUnknownGo bool

	// Compare, if it has commands, times the result against the original before it is written,
	// and makes it an error if they behave differently.
	Compare CompareOptions
}

// ColdBlocks says what becomes of the blocks that never ran, in the functions that did.
type ColdBlocks = plan.ColdBlocks

// The choices. The empty one is ColdAuto.
const (
	// ColdAuto leaves them in Go code, and where counters or branch records show more than 1 MiB of them.
	ColdAuto = plan.ColdAuto
	// ColdCopy copies them too, which is a little faster on input unlike the training's.
	ColdCopy = plan.ColdCopy
	// ColdLeave leaves them in the original unless they lead to a hot loop, which makes the file smaller.
	ColdLeave = plan.ColdLeave
)

// Validate reports options that cannot work with any program.
func (o *Options) Validate() error {
	if len(o.Train)+len(o.Profiles) == 0 {
		if !o.All {
			return errors.New("nothing says which code is hot; give --train or --profile")
		}
		if o.SaveProfile != "" {
			return errors.New("there is no profile to save; give --train or --profile")
		}
	}
	if !(o.MinMatch <= 1) {
		return errors.New("--min-match must be between 0 and 100%")
	}
	if !slices.Contains([]ColdBlocks{"", ColdAuto, ColdCopy, ColdLeave}, o.ColdBlocks) {
		return fmt.Errorf("cold blocks cannot be %q; choose from auto, copy, leave", o.ColdBlocks)
	}
	if len(o.Compare.Run) > 0 {
		if o.Output == "" && o.Report != "" {
			return errors.New("a comparison needs an output program")
		}
		if err := o.Compare.internal(nil).Validate(); err != nil {
			return err
		}
	}
	// The graph packages know their own names.
	g := &cfg.Graph{Blocks: make([]cfg.Block, 1)}
	_, coldErr := freq.Cold(g, freq.ColdOptions{ZeroCount: o.ZeroCount})
	_, blocksErr := layout.Blocks(g, layout.BlockOptions{Order: o.Blocks, Clustering: o.Clustering})
	_, functionsErr := layout.Functions(&layout.CallGraph{}, layout.FunctionOptions{Order: o.Functions})
	return cmp.Or(infer.Counts(g, o.Inference), coldErr, blocksErr, functionsErr)
}
