package triage

import "math"

// lineSize is that of the instruction cache's lines.
const lineSize = 64

// A footprint says how many cache lines got each number of samples.
//
// The lines that were seen are no measure of the hot code, since more samples see more. So both estimates here ask what
// a run with a standard number of samples, or a standard coverage, would have seen. Ecologists compare the species in
// samples of different sizes in this way, which they call rarefaction and extrapolation.
type footprint struct {
	samples float64
	// lines[n] counts the lines that got n samples.
	lines map[uint64]float64
}

func footprintOf(samples map[uint64]uint64) footprint {
	byLine := map[uint64]uint64{}
	f := footprint{lines: map[uint64]float64{}}
	for place, n := range samples {
		byLine[place/lineSize] += n
		f.samples += float64(n)
	}
	for _, n := range byLine {
		f.lines[n]++
	}
	return f
}

// missed estimates the share of the time that is spent in lines which none of k samples would fall in.
func (f footprint) missed(k float64) (share float64) {
	if f.samples == 0 {
		return 0
	}
	if k >= f.samples-1 {
		return f.missedAfter(k - f.samples + 1)
	}
	for n, lines := range f.lines {
		share += float64(lines * float64(n) / f.samples * chanceOfNone(float64(n)-1, f.samples-1, k))
	}
	return share
}

// missedAfter estimates what would still be missed after more samples than there are.
//
// By Good and Turing's rule, the lines that were seen once say how much is missed now, and those that were seen twice
// how fast that falls. From there it goes on as a power law, since programs have ever more code that runs ever less.
func (f footprint) missedAfter(more float64) float64 {
	// With this exponent, 200 samples of a compiler, a database or an interpreter give about what 10,000 give.
	const exponent = 2.0 / 3
	once, twice := f.lines[1], f.lines[2]+1
	if once == 0 {
		return 0
	}
	fall := 2 * twice / (f.samples * once)
	return once / f.samples * math.Pow(1+more*fall/exponent, -exponent)
}

// chanceOfNone returns the chance that k of all the samples, drawn without replacement, include none of n given ones.
func chanceOfNone(n, all, k float64) float64 {
	if k > all-n {
		return 0
	}
	return math.Exp(logFactorial(all-n) - logFactorial(all-n-k) - logFactorial(all) + logFactorial(all-k))
}

func logFactorial(n float64) float64 {
	value, _ := math.Lgamma(n + 1)
	return value
}

// hotBytes estimates the size of the code that takes nine tenths of the time.
func (f footprint) hotBytes() uint64 {
	const coldShare = 0.1
	if f.samples == 0 {
		return 0
	}
	// One more sample finds a new line with the chance that missed gives, so the lines are the sum of those chances.
	lines, k := 1.0, 1.0
	for f.missed(k) > coldShare {
		step := math.Ceil(k / 50)
		lines += float64(step * f.missed(k+math.Floor(step/2)))
		k += step
	}
	return uint64(math.Round(lines)) * lineSize
}
