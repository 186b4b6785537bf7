package plan

import (
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// Where jumps reach only so far, a large counting copy does without its twins, and then without its samplers.
// Otherwise whole functions would go uncounted.

// addedCode says about how many instructions a copy has for each of these, with their code out of line.
type addedCode struct{ function, counter, site uint64 }

func (added addedCode) bytesOf(program *lift.Program, plans []Plan) uint64 {
	instructions := uint64(0)
	for i := range plans {
		instructions += added.function + added.site*uint64(len(plans[i].SampledSites))
		for _, counter := range plans[i].Counters {
			if counter != NoCounter {
				instructions += added.counter
			}
		}
	}
	return CopiedBytes(plans) + instructions*program.Arch.PCQuantum
}

// samplersReach reports whether the copies, with their samplers, lie within reach of each other.
func samplersReach(program *lift.Program, plans []Plan) bool {
	alone := addedCode{function: 2, counter: 7, site: 34}
	return program.Arch.Reach > elfimage.AddressLimit || alone.bytesOf(program, plans) < program.Arch.Reach
}

// twinsReach reports whether the copies and their twins lie within reach of all the old code, and so need no veneers.
func twinsReach(program *lift.Program, plans []Plan) bool {
	if program.Arch.Reach > elfimage.AddressLimit {
		return true
	}
	first, twin := addedCode{function: 12, counter: 7, site: 34}, addedCode{function: 2, counter: 27, site: 38}
	end := program.Image.End() + first.bytesOf(program, plans) + twin.bytesOf(program, plans)
	return program.Arch.Reaches(program.CodeStart(), end)
}
