package report

import "math"

// inference divides the blocks that ran by where their counts came from.
type inference struct {
	Kept      portion `json:"kept"`      // as measured
	Corrected portion `json:"corrected"` // measured otherwise
	Sampled   portion `json:"sampled"`   // estimated, with samples of their own
	Filled    portion `json:"filled"`    // with no measurement of their own in this build
	// Moved is how many executed instructions the corrections added or removed.
	Moved float64 `json:"moved"`
}

type portion struct {
	Blocks   int     `json:"blocks"`
	Executed float64 `json:"executed"`
}

func measureInference(functions ...*function) (total inference) {
	for _, f := range functions {
		if f.inferred == nil {
			continue
		}
		for i, b := range f.graph.Blocks {
			count := f.count(i)
			if count == 0 {
				continue
			}
			p := &total.Filled
			switch measured := f.measured != nil && f.measured.Blocks[i].Known; {
			case measured && f.measured.Blocks[i].Value == count:
				p = &total.Kept
			case measured:
				p = &total.Corrected
				total.Moved += float64(math.Abs(float64(count)-float64(f.measured.Blocks[i].Value)) * float64(b.Instrs))
			case f.samples != nil && f.samples[i] > 0:
				p = &total.Sampled
			}
			p.Blocks++
			p.Executed += float64(float64(count) * float64(b.Instrs))
		}
	}
	return total
}
