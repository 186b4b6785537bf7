package pprof

import (
	"fmt"
	"math"
	"slices"
	"strings"

	gpprof "github.com/google/pprof/profile"
)

// column says which of a sample's values to read, and how much of it one sample is.
type column struct {
	index  int
	period float64
	event  string
}

// samples drops negative values. In a difference they are the base's, or show code that ran less than in the base.
func (c column) samples(s *gpprof.Sample) uint64 {
	value := s.Value[c.index]
	switch {
	case value <= 0:
		return 0
	case c.period <= 1:
		return uint64(value)
	}
	return max(uint64(math.Round(float64(value)/c.period)), 1)
}

const offCPU = "off-CPU"

func notCPU(kind string) error {
	article := "a"
	if kind == offCPU {
		article = "an"
	}
	return fmt.Errorf("is %s %s profile, which does not say what code ran; take a CPU profile, "+
		"as from /debug/pprof/profile",
		article, kind)
}

func otherKind(sampleType string) string {
	switch sampleType {
	case "alloc_objects", "alloc_space", "inuse_objects", "inuse_space", "objects", "space":
		return "heap"
	case "contentions", "delay": // Go writes the two alike
		return "block or mutex"
	case "goroutine", "goroutineleak", "threadcreate":
		return sampleType
	case "off_cpu", "wallclock": // as Pyroscope and Parca name the time that threads waited
		return offCPU
	}
	return ""
}

func sampleColumn(p *gpprof.Profile) (column, error) {
	var types []string
	for _, t := range p.SampleType {
		if kind := otherKind(t.Type); kind != "" {
			return column{}, notCPU(kind)
		}
		types = append(types, t.Type)
	}
	periodType := gpprof.ValueType{}
	if p.PeriodType != nil {
		periodType = *p.PeriodType
	}
	if i := slices.IndexFunc(types, func(t string) bool { return t == "samples" || t == "sample" }); i >= 0 {
		return column{index: i, event: periodType.Type}, nil
	}
	for i, t := range p.SampleType {
		event, fromPerf := strings.CutSuffix(t.Type, "_sample") // as perf_to_profile names it
		unit, periodUnit := nanosecondsIn(t.Unit), nanosecondsIn(periodType.Unit)
		switch {
		case fromPerf, t.Unit == "samples":
			return column{index: i, event: event}, nil
		case unit > 0 && isSamplingPeriod(float64(p.Period)*periodUnit):
			return column{index: i, period: float64(p.Period) * periodUnit / unit, event: event}, nil
		case unit > 0:
			return column{index: i, period: smallestValue(p, i), event: event}, nil
		case t.Unit == "count" && t.Type == periodType.Type && p.Period > 1: // a hardware event
			return column{index: i, period: float64(p.Period), event: event}, nil
		case t.Unit == "count" && t.Type == "cpu":
			return column{index: i, event: event}, nil
		}
	}
	shown := types[:min(len(types), 8)]
	return column{}, fmt.Errorf("is a pprof profile of %.40q, with no samples or time; take a CPU profile", shown)
}

// isSamplingPeriod is false for what is written where the true period is lost. Pyroscope gives every CPU profile a
// second.
func isSamplingPeriod(nanoseconds float64) bool { return nanoseconds >= 1e3 && nanoseconds < 1e9 }

// nanosecondsIn returns zero for a unit that is not of time.
func nanosecondsIn(unit string) float64 {
	switch strings.ToLower(unit) {
	case "nanoseconds", "nanosecond", "ns":
		return 1
	case "microseconds", "microsecond", "us":
		return 1e3
	case "milliseconds", "millisecond", "ms":
		return 1e6
	case "seconds", "second", "s":
		return 1e9
	}
	return 0
}

// smallestValue stands in for a missing period, since nearly every profile has a stack that was seen only once.
func smallestValue(p *gpprof.Profile, index int) float64 {
	smallest := int64(math.MaxInt64)
	for _, s := range p.Sample {
		if s.Value[index] > 0 {
			smallest = min(smallest, s.Value[index])
		}
	}
	return float64(smallest)
}
