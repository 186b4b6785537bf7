package debuggers

import (
	"context"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/object/origin"
)

// A Trial says what to compare.
type Trial struct {
	Debugger         Debugger
	Original, Output string
	// Stage gets Original or Output before each run. It puts that program at the one path from which both run, and
	// resets its data.
	Stage  func(program string) (Launch, error)
	Places int // fewer are compared if the run reaches fewer
	Runs   int // of each program
	Seed   uint64
}

// A place is given up for another of its instruction's copies after this many hits, since each hit takes time.
const mostHits = 20

// Compare stops both programs at random hot places.
func Compare(ctx context.Context, t Trial) (*Report, error) {
	p, err := openPair(t.Original, t.Output)
	if err != nil {
		return nil, err
	}
	defer p.close()

	// Some places are never reached, or not at a moment that repeats.
	candidates := p.chooseCandidates(t.Places*3/2, t.Seed)
	moves := p.origins.Invert()
	var inOutput, inOriginal []Place
	for _, c := range candidates {
		inOutput = append(inOutput, Place{Addresses: p.instances(moves, c.old), Wanted: c.addr, LastHit: mostHits})
	}
	outputs, err := t.run(ctx, t.Output, inOutput, 1)
	if err != nil {
		return nil, err
	}
	// The first run has found each moment's number, by which all others stop.
	for i, c := range candidates {
		hit := max(1, outputs[0].Stops[i].Hit)
		inOutput[i].Wanted, inOutput[i].LastHit = 0, hit
		inOriginal = append(inOriginal, Place{Addresses: []uint64{c.old}, LastHit: hit})
	}
	originals, err := t.run(ctx, t.Original, inOriginal, t.Runs)
	if err != nil {
		return nil, err
	}
	more, err := t.run(ctx, t.Output, inOutput, t.Runs-1)
	if err != nil {
		return nil, err
	}
	outputs = append(outputs, more...)

	j := judge{pair: p, bias: outputs[0].Bias, report: &Report{}}
	for i := 0; i < len(candidates) && j.report.Places < t.Places; i++ {
		j.judgePlace(stopsAt(originals, i), stopsAt(outputs, i))
	}
	return j.report, nil
}

func (t Trial) run(ctx context.Context, program string, places []Place, times int) (sessions []Session, err error) {
	for range times {
		launch, err := t.Stage(program)
		if err != nil {
			return nil, err
		}
		session, err := t.Debugger(ctx, launch, places)
		if err != nil {
			return nil, fmt.Errorf("debugging %s: %w", program, err)
		}
		sessions = append(sessions, session)
	}
	return sessions, nil
}

func stopsAt(sessions []Session, place int) (stops []Stop) {
	for _, s := range sessions {
		stops = append(stops, s.Stops[place])
	}
	return stops
}

type judge struct {
	*pair
	bias   uint64
	report *Report
}

// judgePlace takes the stops of each run of the two programs.
func (j judge) judgePlace(originals, outputs []Stop) {
	r, want := j.report, originals[0]
	span, isInCopy := j.origins.Lookup(outputs[0].Address)
	if !isInCopy {
		r.Unreached++
		return
	}
	hasOtherFrames := func(s Stop) bool { return !slices.Equal(outline(s), outline(want)) }
	if want.Frames == nil || slices.ContainsFunc(originals, hasOtherFrames) {
		r.Unrepeatable++
		return
	}
	r.Places++
	if span.Context != origin.NoContext {
		r.Inlined++
	}
	first := outputs[0]
	var differences []Difference
	if outputs = slices.DeleteFunc(outputs, hasOtherFrames); len(outputs) == 0 {
		differences = []Difference{outlineDifference(outline(want), outline(first))}
	} else {
		differences = j.judgeValues(originals, outputs)
	}
	if len(differences) == 0 {
		r.Agreeing++
	}
	for _, d := range differences {
		d.Address, d.Origin = first.Address, want.Address
		r.Differences = append(r.Differences, d)
	}
}

// outline lists the frames of a stop, each followed by the names of its values.
func outline(s Stop) (lines []string) {
	for i, frame := range s.Frames {
		title := frameTitle(i, frame)
		lines = append(lines, title)
		for _, v := range frame.Values {
			lines = append(lines, title+" has "+v.Name)
		}
	}
	return append(lines, "no more frames")
}

func frameTitle(level int, f Frame) string { return fmt.Sprintf("#%d %s", level, f.Title) }

func outlineDifference(want, got []string) Difference {
	same := 0
	for want[same] == got[same] {
		same++
	}
	return Difference{Subject: "the frames", Want: want[same], Got: got[same]}
}

// judgeValues takes stops that all have the same outline.
func (j judge) judgeValues(originals, outputs []Stop) (differences []Difference) {
	for level, frame := range originals[0].Frames {
		j.report.Frames++
		for i, v := range frame.Values {
			wants, gots := valuesAt(originals, level, i), valuesAt(outputs, level, i)
			switch j.judgeValue(wants, gots) {
			case same:
				j.report.Values++
				if v.Known {
					j.report.KnownValues++
				}
			case varying:
				j.report.VaryingValues++
			case different:
				subject := v.Name + " in " + frameTitle(level, frame)
				differences = append(differences, Difference{Subject: subject, Want: v.Text, Got: gots[0].Text})
			}
		}
	}
	return differences
}

func valuesAt(stops []Stop, level, index int) (values []Value) {
	for _, s := range stops {
		values = append(values, s.Frames[level].Values[index])
	}
	return values
}

type verdict int

const (
	same verdict = iota
	varying
	different
)

func (j judge) judgeValue(wants, gots []Value) verdict {
	matches, alikeKnown := 0, 0
	for _, want := range wants {
		for _, got := range gots {
			if j.sameText(want.Text, got.Text, j.bias) {
				matches++
			}
			if want.Known == got.Known {
				alikeKnown++
			}
		}
	}
	originalVaries := slices.ContainsFunc(wants, func(v Value) bool { return v != wants[0] })
	switch {
	case matches == len(wants)*len(gots):
		return same
	case matches > 0, originalVaries && alikeKnown > 0:
		return varying
	}
	return different
}
