package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/rewrite"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/run/workload"
	"github.com/temper-opt/temper/layout"
)

// Options holds the options of each stage of [Optimize]. The root package describes them one by one.
type Options struct {
	// These are the paths of the outputs. An empty one is not wanted.
	Output, Report, SaveProfile string

	Selection      Selection
	AllowUnknownGo bool
	Profiles       []string
	Matching       MatchOptions
	Training       TrainOptions
	Rewriting      RewriteOptions
	Debug          DebugOptions
	Comparing      CompareOptions
	Wording        Wording
	Workers        int
}

// Trains reports whether there are training commands.
func (o *Options) Trains() bool { return len(o.Training.Commands) > 0 }

// HasProfile reports whether anything says which code is hot.
func (o *Options) HasProfile() bool { return o.Trains() || len(o.Profiles) > 0 }

// Compares reports whether the output is to be timed.
func (o *Options) Compares() bool { return len(o.Comparing.Run) > 0 }

// AllowsUnknownGo reports whether an unchecked Go release is accepted. A comparison checks the output in its stead.
func (o *Options) AllowsUnknownGo() bool { return o.AllowUnknownGo || o.Compares() }

// These are the errors of options that give neither training commands nor profiles.
var (
	ErrNoProfile     = errors.New("nothing says which code is hot")
	ErrNothingToSave = errors.New("there is no profile to save")
)

// ErrNothingToSetUp is the error of options that give a server or a preparing command, and nothing to run with it.
var ErrNothingToSetUp = errors.New("there is no load to run")

// ErrLimitOnAll is the error of options that ask for every function, and for a choice among them.
var ErrLimitOnAll = errors.New("a limit on the growth cannot apply when every function is to be copied")

// Validate reports options that cannot work with any program.
func (o *Options) Validate() error {
	switch {
	case !o.HasProfile() && !o.Rewriting.All:
		return ErrNoProfile
	case !o.HasProfile() && o.SaveProfile != "":
		return ErrNothingToSave
	case !(o.Rewriting.MaxGrowth >= 0):
		return errors.New("the growth of the file must be above zero")
	case o.Rewriting.MaxGrowth > 0 && o.Rewriting.All:
		return ErrLimitOnAll
	case !(o.Matching.MinMatch <= 1):
		return errors.New("the share of a profile that must match can be at most 1")
	case o.Compares() && o.Output == "" && o.Report != "":
		return errors.New("a comparison needs an output program")
	case o.Debug.Output != "" && o.Output == "":
		return errors.New("a debug file needs an output program")
	case o.Training.Setup != (workload.Setup{}) && !o.Trains() && !o.Compares():
		return ErrNothingToSetUp
	}
	if err := cmp.Or(o.Training.Setup.Validate(), o.Debug.Validate()); err != nil {
		return err
	}
	if o.Compares() {
		if err := o.Comparing.Validate(); err != nil {
			return err
		}
	}
	return validateLayout(o.Rewriting.Layout)
}

func validateLayout(o rewrite.Options) error {
	if !slices.Contains([]plan.ColdBlocks{"", plan.ColdAuto, plan.ColdCopy, plan.ColdLeave}, o.Select.Cold) {
		return fmt.Errorf("cold blocks cannot be %q; choose from auto, copy, leave", o.Select.Cold)
	}
	// The graph packages know their own names, so each is tried on a graph of one block.
	g := &cfg.Graph{Blocks: make([]cfg.Block, 1)}
	_, coldErr := freq.Cold(g, freq.ColdOptions{ZeroCount: o.ZeroCount})
	_, blocksErr := layout.Blocks(g, layout.BlockOptions{Order: o.Blocks, Clustering: o.Clustering})
	_, functionsErr := layout.Functions(&layout.CallGraph{}, layout.FunctionOptions{Order: o.Functions})
	return cmp.Or(infer.Counts(g, o.Inference), coldErr, blocksErr, functionsErr)
}
