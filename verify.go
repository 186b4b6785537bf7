package temper

import (
	"context"

	"github.com/temper-opt/temper/internal/pipeline"
)

// VerifyOptions configures [VerifyWith].
type VerifyOptions struct {
	// Workers is as in [Options].
	Workers int
}

// Verification says how much [Verify] checked.
type Verification struct {
	// Instructions counts those in the new code.
	Instructions int `json:"instructions"`
	// Dispatches counts the jumps through the copies' own jump tables.
	Dispatches int `json:"table_jumps"`
	// Patches counts the old functions whose entries now jump to their copies.
	Patches int `json:"entry_patches"`
	// Reaimed counts the calls and jumps in the old code that now go straight to a copy.
	Reaimed int `json:"reaimed_branches"`
}

// Verify shows from the two files alone that output, which Temper wrote from program, does what program does.
// If it cannot, it returns a [VerificationError]. docs/safety.md says what the check covers.
func Verify(ctx context.Context, program, output string) (*Verification, error) {
	return VerifyWith(ctx, program, output, VerifyOptions{})
}

// VerifyWith is [Verify] with options.
func VerifyWith(ctx context.Context, program, output string, opts VerifyOptions) (*Verification, error) {
	report, err := pipeline.Verify(ctx, program, output, opts.Workers)
	if err != nil {
		return nil, publicError(ctx, err)
	}
	return (*Verification)(report), nil
}
