package arm64

import (
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// unwritten stands for the parts of the target that no plan asks for yet.
type unwritten struct {
	target.Sampler
	target.Banker
}
