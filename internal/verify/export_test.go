package verify

import (
	"context"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
)

// CheckAnyBuild is Check for an original that was edited after it was rewritten.
func CheckAnyBuild(ctx context.Context, before, after *elfimage.Image) error {
	origins, err := origin.Decode(after.Content(after.Section(origin.Section)))
	if err != nil {
		return err
	}
	rules, err := rulesFor(before.Arch)
	if err != nil {
		return err
	}
	return checkerOf(parallel.NewBudget(0), rules, before, after, origins).run(ctx)
}
