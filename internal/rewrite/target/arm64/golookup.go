package arm64

import (
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// GoAdapter returns the code that stands between the askers and a look-up.
func (Target) GoAdapter(*gotables.Module, gotables.Lookup) target.Routine { return target.Routine{} }
