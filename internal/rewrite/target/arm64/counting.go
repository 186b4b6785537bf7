package arm64

import (
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// unwritten stands for the parts of the target that no plan asks for yet.
type unwritten struct {
	target.Sampler
	target.Banker
}

// CountingRoutine returns the routine with which a counting copy starts.
func (Target) CountingRoutine(hook.Spec) target.Routine { return target.Routine{} }
