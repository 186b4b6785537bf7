package debuggers

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/temper-opt/temper/internal/object/origin"
)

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
	switch {
	case len(differences) == 0:
		r.Agreeing++
	case !slices.ContainsFunc(differences, func(d Difference) bool { return !d.IsInMemory }):
		r.OtherMemory++
	case !slices.ContainsFunc(differences, func(d Difference) bool { return !d.IsInMemory && !d.IsAddition }):
		r.ShowingMore++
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

// judgeFrames takes each program's stops, which have one outline. It ends at the first frame that differs, unless
// that is one more frame of a tail call.
func (j judge) judgeFrames(originals, outputs []Stop) (differences []Difference) {
	want, got := originals[0], outputs[0]
	for level, gotLevel := 0, 0; level < len(want.Frames) || gotLevel < len(got.Frames); gotLevel++ {
		subject := fmt.Sprintf("frame %d", level)
		if wanted, found := titleAt(want, level), titleAt(got, gotLevel); wanted != found {
			isAddition := strings.HasSuffix(found, tailCallMark) && !strings.HasSuffix(wanted, tailCallMark)
			d := Difference{Subject: subject, Want: wanted, Got: found, IsAddition: isAddition}
			differences = append(differences, d)
			if !isAddition {
				return differences
			}
			continue
		}
		j.report.Frames++
		subject += ", " + titleAt(want, level)
		found := j.judgeValues(subject, framesAt(originals, level), framesAt(outputs, gotLevel))
		differences = append(differences, found...)
		level++
	}
	return differences
}

const tailCallMark = " (tail call)"

// judgeValues takes one frame, as each run of the two programs shows it.
func (j judge) judgeValues(subject string, originals, outputs []Frame) (differences []Difference) {
	if wanted, found := namesIn(originals[0]), namesIn(outputs[0]); wanted != found {
		return []Difference{{Subject: "the names in " + subject, Want: wanted, Got: found}}
	}
	for i, v := range originals[0].Values {
		wants, gots := valuesAt(originals, i), valuesAt(outputs, i)
		if !j.tally(wants, gots) {
			d := Difference{Subject: v.Name + " in " + subject, Want: v.Text, Got: gots[0].Text}
			d.IsInMemory = v.Known && gots[0].Known && v.Address != 0 && v.Address == gots[0].Address
			d.IsAddition = !v.Known && gots[0].Known
			differences = append(differences, d)
		}
	}
	return differences
}

func framesAt(stops []Stop, level int) (frames []Frame) {
	for _, s := range stops {
		frames = append(frames, s.Frames[level])
	}
	return frames
}

func valuesAt(frames []Frame, index int) (values []Value) {
	for _, frame := range frames {
		values = append(values, frame.Values[index])
	}
	return values
}

// tally counts a value as the same or as varying. It reports false if the value is neither.
func (j judge) tally(wants, gots []Value) bool {
	matches, alikeKnown := 0, 0
	for _, want := range wants {
		for _, got := range gots {
			if j.sameValue(want, got) {
				matches++
			}
			if want.Known == got.Known {
				alikeKnown++
			}
		}
	}
	keepsWhatIsSteady := func(got Value) bool { return j.hasSteadyParts(wants, got) }
	switch {
	case matches == len(wants)*len(gots):
		j.report.Values++
		if wants[0].Known {
			j.report.KnownValues++
		}
	case matches > 0, alikeKnown > 0 && slices.ContainsFunc(gots, keepsWhatIsSteady):
		j.report.VaryingValues++
	default:
		return false
	}
	return true
}

var number = regexp.MustCompile(`0x[0-9a-f]+|[0-9]+`)

// hasSteadyParts reports whether a value of the output has all that is the same in each run of the original.
func (j judge) hasSteadyParts(wants []Value, got Value) bool {
	words := number.Split(wants[0].Text, -1)
	var runs [][]string
	for _, want := range wants {
		if want.Known != wants[0].Known || !slices.Equal(number.Split(want.Text, -1), words) {
			return true // more than its numbers vary
		}
		runs = append(runs, number.FindAllString(want.Text, -1))
	}
	if !slices.Equal(number.Split(got.Text, -1), words) {
		return false
	}
	for i, found := range number.FindAllString(got.Text, -1) {
		varies := slices.ContainsFunc(runs, func(numbers []string) bool { return numbers[i] != runs[0][i] })
		if !varies && !j.sameNumber(runs[0][i], found) {
			return false
		}
	}
	return true
}

func (j judge) sameValue(want, got Value) bool {
	return want.Known == got.Known && (!want.Known || want.Text == got.Text || j.hasSteadyParts([]Value{want}, got))
}

func (j judge) sameNumber(want, got string) bool {
	old, wantErr := strconv.ParseUint(want, 0, 64)
	addr, gotErr := strconv.ParseUint(got, 0, 64)
	return want == got || wantErr == nil && gotErr == nil && j.standsFor(addr-j.bias, old-j.bias)
}
