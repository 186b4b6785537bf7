package debuggers

import (
	"context"
	"fmt"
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
	outputs, err := t.run(ctx, t.Output, inOutput, 0, 1)
	if err != nil {
		return nil, err
	}
	// The first run has found each moment's number, by which all others stop.
	for i, c := range candidates {
		hit := max(1, outputs[0].Stops[i].Hit)
		inOutput[i].Wanted, inOutput[i].LastHit = 0, hit
		inOriginal = append(inOriginal, Place{Addresses: []uint64{c.old}, LastHit: hit})
	}
	originals, err := t.run(ctx, t.Original, inOriginal, 0, t.Runs)
	if err != nil {
		return nil, err
	}
	more, err := t.run(ctx, t.Output, inOutput, 1, t.Runs)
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

// run makes the runs that have the numbers from first up to end. Each number gives the same seed in both programs.
// The seeds differ so that all that depends on one is seen to vary, as Go's heap does.
func (t Trial) run(ctx context.Context, program string, places []Place, first, end int) ([]Session, error) {
	var sessions []Session
	for n := first; n < end; n++ {
		launch, err := t.Stage(program)
		if err != nil {
			return nil, err
		}
		launch.Seed = byte(n + 1)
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
