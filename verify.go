package temper

import (
	"context"

	"github.com/temper-opt/temper/internal/app"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/verify"
)

// VerifyOptions configures [VerifyWith].
type VerifyOptions struct {
	// Workers is as in [Options].
	Workers int
	// Progress, if not nil, is told of each of an application's modules.
	Progress Progress
}

// Verification says how much [Verify] checked.
type Verification struct {
	// Instructions counts those in the new code.
	Instructions int `json:"instructions"`
	// Dispatches counts the jumps through the copies' own jump tables.
	Dispatches int `json:"table_jumps"`
	// Inlined counts the calls that were replaced by the callee's code.
	Inlined int `json:"inlined_calls"`
	// Promoted counts the indirect calls that are made directly when they have a usual target.
	Promoted int `json:"promoted_calls"`
	// Patches counts the old functions whose entries now jump to their copies.
	Patches int `json:"entry_patches"`
	// Reaimed counts the calls and jumps in the old code that now go straight to a copy.
	Reaimed int `json:"reaimed_branches"`
	// Pointers counts the words of data that now lead straight to a copy.
	Pointers int `json:"reaimed_pointers"`
	// Modules has those of an application that were rewritten, whose sums the other fields then are.
	Modules []VerifiedModule `json:"modules,omitempty"`
}

// VerifiedModule says how much was checked of one of an application's programs and libraries.
type VerifiedModule struct {
	// Path is relative in a folder, and otherwise absolute.
	Path string `json:"path"`
	// Platform is that of its image, if it is in one.
	Platform string `json:"platform,omitempty"`
	// Verification has its figures.
	Verification
}

func (v *Verification) add(r *verify.Report) {
	v.Instructions += r.Instructions
	v.Dispatches += r.Dispatches
	v.Inlined += r.Inlined
	v.Promoted += r.Promoted
	v.Patches += r.Patches
	v.Reaimed += r.Reaimed
	v.Pointers += r.Pointers
}

// Verify shows from the two files alone that output, which Temper wrote from program, does what program does.
// If it cannot, it returns a [VerificationError]. docs/safety.md says what the check covers.
//
// Of an application's output it checks each module that differs, and that nothing else does. Of an index of images
// it checks each platform that differs.
func Verify(ctx context.Context, program, output string) (*Verification, error) {
	return VerifyWith(ctx, program, output, VerifyOptions{})
}

// VerifyWith is [Verify] with options.
func VerifyWith(ctx context.Context, program, output string, opts VerifyOptions) (*Verification, error) {
	if app.Is(program) || app.Is(output) {
		return verifyApplication(ctx, program, output, opts)
	}
	report, err := pipeline.Verify(ctx, program, output, opts.Workers)
	if err != nil {
		return nil, publicError(ctx, err)
	}
	checked := &Verification{}
	checked.add(report)
	return checked, nil
}

func verifyApplication(ctx context.Context, name, output string, opts VerifyOptions) (*Verification, error) {
	modules, err := app.Verify(ctx, name, output, opts.Workers, pipeline.Progress(opts.Progress))
	if err != nil {
		return nil, publicError(ctx, err)
	}
	whole := &Verification{}
	for _, m := range modules {
		shown := VerifiedModule{Path: m.Path, Platform: m.Platform}
		shown.add(m.Report)
		whole.add(m.Report)
		whole.Modules = append(whole.Modules, shown)
	}
	return whole, nil
}
