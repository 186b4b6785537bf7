package bolt

import (
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/temper-opt/temper/internal/profile"
)

// recordForm returns the fields of a record that has locations, and how many of them are those.
func recordForm(letter string) (form string, locations int) {
	switch letter {
	case "S":
		return "S ADDRESS COUNT", 1
	case "B":
		return "B FROM TO COUNT MISPREDICTED", 2
	case "F", "f", "r":
		return letter + " START END COUNT", 2
	case "T", "R":
		return letter + " FROM TO END COUNT", 3
	}
	return "", 0
}

// MatchesPreaggregated reports whether a file that starts with head is pre-aggregated text.
func MatchesPreaggregated(head []byte) bool {
	fields := firstRecord(head)
	if len(fields) < 2 {
		return false
	}
	if fields[0] == "E" {
		return len(fields) == 2
	}
	_, locations := recordForm(fields[0])
	_, err := parseLocation(strings.TrimPrefix(fields[1], "0x")) // so that the reader can say what is wrong with that
	return locations > 0 && err == nil
}

// ReadPreaggregated returns a module for each build id, and one for the addresses that have none.
func ReadPreaggregated(r io.Reader) (*profile.Recording, error) {
	p := preaggregatedReader{recording: &profile.Recording{}, modules: map[string]*profile.Module{}, events: eventSet{}}
	if err := eachRecord(r, p.take); err != nil {
		return nil, err
	}
	p.recording.Events = p.events.sorted()
	return p.recording, nil
}

type location struct {
	buildID string
	place   profile.Place
	absent  bool // it marks a trace as a branch alone, or as a run alone
}

func parseLocation(field string) (location, error) {
	const firstMark = math.MaxUint64 - 2
	prefix, digits, prefixed := strings.Cut(field, ":")
	if !prefixed {
		prefix, digits = "", field
	}
	address, err := parseHex(digits)
	switch {
	case err == nil && address >= firstMark || digits == "-1" || digits == "-2" || digits == "-3":
		return location{place: profile.Elsewhere, absent: true}, nil
	case err != nil:
		return location{}, err
	case prefix == "X" || address == 0: // BOLT writes zero for code outside the program
		return location{place: profile.Elsewhere}, nil
	}
	buildID, err := hex.DecodeString(prefix)
	if err != nil {
		return location{}, fmt.Errorf("%.80q is neither X nor a build id", prefix)
	}
	return location{buildID: string(buildID), place: profile.Place(address)}, nil
}

// in returns the place as a module sees it.
func (l location) in(buildID string) profile.Place {
	if l.buildID != buildID {
		return profile.Elsewhere
	}
	return l.place
}

type preaggregatedReader struct {
	recording *profile.Recording
	modules   map[string]*profile.Module
	events    eventSet
}

func (p *preaggregatedReader) take(fields []string) error {
	letter := fields[0]
	if letter == "E" {
		p.events.add(fields[1:]...)
		return wantFields(fields, "E EVENT")
	}
	form, locations := recordForm(letter)
	if locations == 0 {
		return fmt.Errorf("%.40q is not one of the records E, S, B, F, f, r, T and R", letter)
	}
	if locations == 3 && len(fields) > 5 {
		form += " MISPREDICTED"
	}
	err := wantFields(fields, form)
	var at [3]location
	var counts [2]uint64
	for i := 0; err == nil && i < len(fields)-1; i++ {
		if i < locations {
			at[i], err = parseLocation(fields[1+i])
		} else {
			counts[i-locations], err = parseCount(fields[1+i])
		}
	}
	if err != nil || counts[0] == 0 {
		return err
	}
	switch count := counts[0]; letter {
	case "S":
		p.addSample(at[0], count)
	case "B":
		p.addBranch(at[0], at[1], count)
	case "T", "R":
		if !at[0].absent {
			p.addBranch(at[0], at[1], count)
		}
		p.addRun(at[1], at[2], count)
	default:
		p.addRun(at[0], at[1], count)
	}
	return nil
}

func (p *preaggregatedReader) module(buildID string) *profile.Module {
	if p.modules[buildID] == nil {
		p.modules[buildID] = profile.NewModule("", append([]byte(nil), buildID...), profile.Addresses)
		p.recording.Modules = append(p.recording.Modules, p.modules[buildID])
	}
	return p.modules[buildID]
}

func (p *preaggregatedReader) addSample(at location, count uint64) {
	p.recording.Samples = profile.Plus(p.recording.Samples, count)
	if at.place != profile.Elsewhere {
		samples := p.module(at.buildID).Samples
		samples[at.place] = profile.Plus(samples[at.place], count)
	}
}

func (p *preaggregatedReader) addBranch(from, to location, count uint64) {
	p.recording.Branches = profile.Plus(p.recording.Branches, count)
	addTo := func(buildID string) {
		branches := p.module(buildID).Branches
		pair := profile.Pair{From: from.in(buildID), To: to.in(buildID)}
		branches[pair] = profile.Plus(branches[pair], count)
	}
	if from.place != profile.Elsewhere {
		addTo(from.buildID)
	}
	if to.place != profile.Elsewhere && from.in(to.buildID) == profile.Elsewhere {
		addTo(to.buildID)
	}
}

// addRun drops a run that goes backwards or leaves its module, as one does across an interrupt.
func (p *preaggregatedReader) addRun(start, end location, count uint64) {
	pair := profile.Pair{From: start.place, To: end.in(start.buildID)}
	if pair.From <= pair.To && pair.To != profile.Elsewhere {
		runs := p.module(start.buildID).Runs
		runs[pair] = profile.Plus(runs[pair], count)
	}
}
