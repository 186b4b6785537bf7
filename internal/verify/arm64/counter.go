package arm64

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/verify/machine"
)

func (*rules) StartsCounter(isa.Operation) bool { return false }

func (*rules) ReadCounter([]byte, uint64, bool) (machine.Counter, bool) {
	return machine.Counter{}, false
}
