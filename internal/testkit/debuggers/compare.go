package debuggers

import (
	"context"
	"fmt"
	"slices"
	"strings"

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
	if outputs = slices.DeleteFunc(outputs, hasOtherFrames); len(outputs) == 0 {
		outputs = []Stop{first}
	}
	differences := j.judgeFrames(originals, outputs)
	if len(differences) == 0 {
		r.Agreeing++
	} else if !slices.ContainsFunc(differences, func(d Difference) bool { return !d.IsInMemory }) {
		r.OtherMemory++
	}
	for _, d := range differences {
		d.Address, d.Origin = first.Address, want.Address
		r.Differences = append(r.Differences, d)
	}
}

// outline lists the frames of a stop, each with the names of its values.
func outline(s Stop) (lines []string) {
	for _, frame := range s.Frames {
		lines = append(lines, frame.Title, namesIn(frame))
	}
	return lines
}

func namesIn(frame Frame) string {
	var names []string
	for _, v := range frame.Values {
		names = append(names, v.Name)
	}
	return strings.Join(names, " ")
}

func titleAt(s Stop, level int) string {
	if level == len(s.Frames) {
		return "no more frames"
	}
	return s.Frames[level].Title
}

// judgeFrames takes each program's stops, which have one outline. It ends at the first frame that differs.
func (j judge) judgeFrames(originals, outputs []Stop) (differences []Difference) {
	want, got := originals[0], outputs[0]
	for level := range max(len(want.Frames), len(got.Frames)) {
		subject := fmt.Sprintf("frame %d", level)
		if wanted, found := titleAt(want, level), titleAt(got, level); wanted != found {
			return append(differences, Difference{Subject: subject, Want: wanted, Got: found})
		}
		j.report.Frames++
		subject += ", " + titleAt(want, level)
		if wanted, found := namesIn(want.Frames[level]), namesIn(got.Frames[level]); wanted != found {
			differences = append(differences, Difference{Subject: "the names in " + subject, Want: wanted, Got: found})
			continue
		}
		for i, v := range want.Frames[level].Values {
			wants, gots := valuesAt(originals, level, i), valuesAt(outputs, level, i)
			if !j.tally(wants, gots) {
				d := Difference{Subject: v.Name + " in " + subject, Want: v.Text, Got: gots[0].Text}
				d.IsInMemory = v.Known && gots[0].Known && v.Address != 0 && v.Address == gots[0].Address
				differences = append(differences, d)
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

// tally counts a value as the same or as varying. It reports false if the value is neither.
func (j judge) tally(wants, gots []Value) bool {
	matches, alikeKnown := 0, 0
	for _, want := range wants {
		for _, got := range gots {
			if want.Known == got.Known && (!want.Known || j.sameText(want.Text, got.Text, j.bias)) {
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
		j.report.Values++
		if wants[0].Known {
			j.report.KnownValues++
		}
	case matches > 0, originalVaries && alikeKnown > 0:
		j.report.VaryingValues++
	default:
		return false
	}
	return true
}
