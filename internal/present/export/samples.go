package export

import (
	"bytes"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/bolt"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// SampledFdata returns what perf2bolt makes of plain samples. Such files can be added before anything is estimated.
func SampledFdata(p *lift.Program, seen *locate.Observations) ([]byte, error) {
	m, placeOf := bySymbols(p)
	for addr, n := range seen.Samples {
		if place := placeOf(addr); place != profile.Elsewhere {
			m.Samples[place] = n
		}
	}
	var text bytes.Buffer
	err := bolt.WriteFdata(&text, m)
	return text.Bytes(), err
}
