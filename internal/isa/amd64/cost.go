package amd64

import "github.com/temper-opt/temper/internal/isa"

// Cost returns roughly how long an instruction takes.
func Cost(in *isa.Inst) isa.Cost {
	i := (*inst)(in)
	oneByte := i.opMap() == mapOneByte
	switch {
	case i.Flow.IsCall():
		return isa.CallCost
	case i.Flow == isa.System, i.has(locked),
		oneByte && i.op()&0xfe == 0xf6 && i.extension() >= 6,
		oneByte && i.op()&0xfe == 0x86 && i.hasMemory(),
		oneByte && i.op()&0xf0 == 0xa0 && i.has(repeat|repeatNot):
		return isa.SlowCost
	case !i.hasMemory(), oneByte && i.op() == 0x8d, i.memory().Base == RSP:
		return isa.SimpleCost
	}
	return isa.MemoryCost
}
