package pipeline

import (
	"cmp"
	"context"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/verify"
)

// Verify checks the file at output against its original, from the two files alone.
func Verify(ctx context.Context, program, output string, workers int) (*verify.Report, error) {
	before, err := elfimage.Open(program)
	if err != nil {
		return nil, err
	}
	defer before.Close()
	after, err := elfimage.Open(output)
	if err != nil {
		return nil, err
	}
	defer after.Close()
	report, violation := verify.Check(ctx, parallel.NewBudget(workers), before, after)
	if err := cmp.Or(context.Cause(ctx), before.CheckUnchanged(), after.CheckUnchanged()); err != nil {
		return nil, err
	}
	if violation != nil {
		return nil, &VerificationError{program, output, violation}
	}
	return report, nil
}

// verifyBuilt checks a file that was just made of a module.
func verifyBuilt(ctx context.Context, m *Module, file []byte) error {
	after, err := elfimage.Parse(file)
	if err != nil {
		return err
	}
	_, err = verify.Check(ctx, m.Workers, m.Image, after)
	return err
}
