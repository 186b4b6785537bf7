package temper

import (
	"cmp"
	"io"

	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/app"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/present/report"
	"github.com/temper-opt/temper/internal/rewrite"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/layout"
)

// Options configures [Optimize]. It needs Output or Report, and at least one of Train, Profiles and All.
type Options struct {
	// Output is the path of the optimized program.
	Output string
	// Report is the path of an HTML page that shows what was done. With no Output, only the page is written.
	Report string
	// ReportWording makes that page speak of the caller's own settings, and not of these options.
	ReportWording ReportWording
	// DebugFiles says where separate debug files are read and written.
	DebugFiles DebugFiles

	// Train holds shell commands that exercise the program, for which {} stands.
	Train []string
	// TrainIgnoreStatus lets them fail, as test suites and killed servers do.
	TrainIgnoreStatus bool
	// TrainOutput gets what they print. If it is nil, only the end of a failure's is shown, in the error.
	TrainOutput io.Writer
	// Setup surrounds those commands, and those of Compare.
	Setup Setup
	// Profiles holds the paths or URLs of existing profiles in any formats, or folders of them. They and the counts of
	// Train add up.
	Profiles []string
	// ProfiledBinary is the file that they were taken on, if that was rewritten from the program or has its symbols.
	// By default it is looked for at the path that a profile records. For an application it is a folder, which has such
	// files at the modules' paths.
	ProfiledBinary string
	// IgnoreBuildID takes a recording of a file with the program's name to be of the program, whatever its build id.
	IgnoreBuildID bool
	// MinMatch is the least share of a profile that must match the program. Zero means 0.3, and a negative one
	// accepts any.
	MinMatch float64
	// SaveProfile is where to keep the sum of all the profiles, if anywhere.
	SaveProfile string

	// Inference repairs the counts. With no costs, it takes those that suit the kind of profile.
	Inference infer.Options
	// ZeroCount says how a zero is read that is not exact. An exact one is always cold.
	ZeroCount freq.ZeroCount

	// Blocks is the order of the blocks within each function. For this and the next three, empty means the default.
	Blocks layout.BlockOrder
	// Clustering says how the block orders that work on chains make them.
	Clustering layout.Clustering
	// Functions is the order of the functions.
	Functions layout.FunctionOrder
	// ColdBlocks says whether the blocks that never ran are copied.
	ColdBlocks ColdBlocks
	// MaxGrowth is the share of its size by which the file, or each module, may grow, such as 0.1. The room goes to
	// the code that saves most for each byte. Zero copies what is worth its bytes, and math.Inf(1) all that may gain.
	// A file that cannot keep to the limit gives a [RefusedError].
	MaxGrowth float64
	// NoInline keeps every call, so that a tracer which probes a function's entry sees all its calls.
	NoInline bool
	// NoPromote leaves indirect calls as they are, with no test for their usual targets.
	NoPromote bool
	// PadBranches keeps the hottest branches of native code off 32-byte boundaries, for Intel's processors from Skylake
	// to Comet Lake. Other processors only lose by it. Go code is always padded, as Go's own assembler pads it.
	PadBranches bool
	// Seed drives the random orders.
	Seed uint64
	// All copies every eligible function, whether it ran or not.
	All bool
	// Selection narrows the functions that are copied.
	Selection
	// Modules narrows the modules of an application that are rewritten.
	Modules ModuleSelection
	// AllowUnknownGo accepts a program from a Go toolchain that Temper has not been checked against, if its tables have
	// the known structure. A comparison implies it.
	AllowUnknownGo bool

	// Compare, if it has commands, times the result against the original before it is written. It is an error if they
	// behave differently, or if the result is measurably slower. The Setup above takes the place of its own.
	Compare CompareOptions

	// Workers is how many goroutines may work at once. Zero means one for each processor. The output is the same with
	// any number. It does not limit the commands that train and compare.
	Workers int
}

// Selection narrows the functions that are copied, so that a fault can be traced to one.
// Each item is a symbol, mangled or not, an address such as 0x401136, or a range such as 0x401000-0x402000.
type Selection struct {
	// Only, if it has any items, keeps all other functions from being copied.
	Only []string
	// Skip names functions that are not copied.
	Skip []string
	// Allow, if not nil, must agree too. It is asked once about each function that could be copied, in the order of
	// their addresses, and gets its names as BOLT spells them: a local one as NAME/N and NAME/FILE/N.
	Allow func(names []string) bool
}

// ColdBlocks says what becomes of the blocks that never ran, in the functions that did.
type ColdBlocks string

// The choices. The empty one is ColdAuto.
const (
	// ColdAuto leaves them in Go code, and where counters or branch records show that they are not worth their bytes.
	ColdAuto ColdBlocks = "auto"
	// ColdCopy copies them too, which is a little faster on input unlike the training's.
	ColdCopy ColdBlocks = "copy"
	// ColdLeave leaves them in the original unless they lead to a hot loop, which makes the file smaller.
	ColdLeave ColdBlocks = "leave"
)

// ReportWording is for a caller with flags or settings of its own, so that the report's advice can be followed.
type ReportWording struct {
	// Only, Skip and Train are the caller's names for the options that are so named here.
	Only, Skip, Train string
	// Warning, if not nil, returns what the page says for a warning.
	Warning func(Warning) string
}

// Validate reports options that cannot work with any program.
func (o *Options) Validate() error {
	return cmp.Or(o.byStage().Validate(), app.Modules(o.Modules).Validate())
}

// byStage gives each stage of the pipeline its options.
func (o *Options) byStage() *pipeline.Options {
	comparing := o.Compare
	comparing.Setup = o.Setup
	return &pipeline.Options{
		Output:         o.Output,
		Report:         o.Report,
		SaveProfile:    o.SaveProfile,
		Selection:      pipeline.Selection(o.Selection),
		AllowUnknownGo: o.AllowUnknownGo,
		Profiles:       o.Profiles,
		Matching: pipeline.MatchOptions{
			ProfiledBinary: o.ProfiledBinary,
			IgnoreBuildID:  o.IgnoreBuildID,
			MinMatch:       o.MinMatch,
		},
		Training: pipeline.TrainOptions{
			Commands:     o.Train,
			Setup:        o.Setup.commands(),
			IgnoreStatus: o.TrainIgnoreStatus,
			Output:       o.TrainOutput,
		},
		Rewriting: pipeline.RewriteOptions{All: o.All, MaxGrowth: o.MaxGrowth, Layout: o.layout()},
		Debug:     pipeline.DebugOptions(o.DebugFiles),
		Comparing: comparing.byStage(),
		Wording:   o.ReportWording.withDefaults(),
		Workers:   o.Workers,
	}
}

func (o *Options) layout() rewrite.Options {
	return rewrite.Options{
		Inference:   o.Inference,
		ZeroCount:   o.ZeroCount,
		Blocks:      o.Blocks,
		Clustering:  o.Clustering,
		Functions:   o.Functions,
		Select:      plan.SelectOptions{Cold: plan.ColdBlocks(o.ColdBlocks)},
		NoInline:    o.NoInline,
		NoPromote:   o.NoPromote,
		PadBranches: o.PadBranches,
		Seed:        o.Seed,
	}
}

func (w ReportWording) withDefaults() pipeline.Wording {
	wording := pipeline.Wording{Terms: report.Terms{
		Only:  cmp.Or(w.Only, "Options.Only"),
		Skip:  cmp.Or(w.Skip, "Options.Skip"),
		Train: cmp.Or(w.Train, "Options.Train"),
	}}
	if w.Warning != nil {
		wording.Warning = func(warning pipeline.Warning) string { return w.Warning(newWarning(warning)) }
	}
	return wording
}
