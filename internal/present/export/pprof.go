package export

import (
	"bytes"
	"encoding/hex"
	"math"

	gpprof "github.com/google/pprof/profile"

	"github.com/temper-opt/temper/internal/profile"
)

// Pprof returns a pprof profile with a sample for each block that ran, whose value is the instructions executed there.
func Pprof(p *profile.Profile) ([]byte, error) {
	// A mapping of the whole address space tells pprof that the addresses are as linked.
	mapping := &gpprof.Mapping{
		ID:           1,
		Limit:        math.MaxUint64,
		File:         p.Name,
		BuildID:      hex.EncodeToString(p.BuildID),
		HasFunctions: true,
	}
	unit := &gpprof.ValueType{Type: "instructions", Unit: "count"}
	out := &gpprof.Profile{
		SampleType: []*gpprof.ValueType{unit},
		PeriodType: unit,
		Period:     1,
		Mapping:    []*gpprof.Mapping{mapping},
	}
	const greatestTotal = 0x1p62 // pprof adds the values up in a signed word
	scale := min(1, greatestTotal/p.Executed())
	for _, f := range byAddress(p) {
		function := &gpprof.Function{ID: uint64(len(out.Function) + 1), Name: nameOf(f), SystemName: nameOf(f)}
		out.Function = append(out.Function, function)
		for _, b := range f.Blocks {
			if b.Count.Value == 0 || b.Instrs == 0 {
				continue
			}
			location := &gpprof.Location{
				ID:      uint64(len(out.Location) + 1),
				Mapping: mapping,
				Address: b.Addr,
				Line:    []gpprof.Line{{Function: function}},
			}
			executed := profile.Whole(float64(b.Count.Value) * float64(b.Instrs) * scale)
			out.Location = append(out.Location, location)
			sample := &gpprof.Sample{Location: []*gpprof.Location{location}, Value: []int64{int64(executed)}}
			out.Sample = append(out.Sample, sample)
		}
	}
	var file bytes.Buffer
	err := out.Write(&file)
	return file.Bytes(), err
}
