package gather

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/digest"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// MismatchError says that a profile has too little of the program. A command line makes its advice from the fields.
type MismatchError struct {
	// Problem says what is wrong, and what the profile holds.
	Problem string
	// Matched is the share of the profile that matches, which is zero if the program was not found in it.
	Matched float64
	Doubt   locate.Doubt
	// Profile is the profile's name.
	Profile string
	// Program is the path that was given, and Recorded that of the module that is in doubt.
	Program, Recorded string
	// IsCounts says that the profile holds counts, and not a recording.
	IsCounts bool
	// ProfiledNamed says that the caller has named the file that ran.
	ProfiledNamed bool
}

func (e *MismatchError) Error() string { return e.Problem }

// MatchedPercent is rounded down, so that a limit of that much lets the profile pass.
func (e *MismatchError) MatchedPercent() int { return int(math.Floor(float64(100*e.Matched) + 1e-8)) }

// checkMatch reports a file of which too little matches. Its parts have been added up in whole.
func (s *Sum) checkMatch(name string, file *profile.File, whole tally) error {
	matched, isCounts := whole.exact+whole.inferred, file.Parts[0].Recording == nil
	isEmptyCounts := isCounts && whole.inProgram() == 0 // the caller knows better what to say of those
	const rounding = 1e-9
	isEnough := matched >= (cmp.Or(s.opts.MinMatch, DefaultMinMatch)-rounding)*whole.inProgram()
	if isEmptyCounts || isEnough && (matched > 0 || isCounts) {
		return nil
	}
	e := &MismatchError{Profile: name, Program: s.opts.Path, IsCounts: isCounts, ProfiledNamed: s.opts.Profiled != ""}
	for _, part := range file.Parts {
		if part.Recording == nil || e.Doubt != locate.Absent {
			continue
		}
		var module *profile.Module
		e.Doubt, module = s.locator.Explain(part.Recording)
		if module != nil {
			e.Recorded = module.File()
		}
	}
	switch {
	case matched > 0 || isCounts:
		e.Matched = matched / whole.inProgram()
		e.Problem = fmt.Sprintf("%s seems to be for another program: only %d%% of it matches %s", name,
			e.MatchedPercent(), e.Program)
	case e.Doubt == locate.OtherID, e.Doubt == locate.OtherCode:
		e.Problem = fmt.Sprintf("%s has nothing for this build of %s", name, e.Program)
	case e.Doubt == locate.Unwitnessed:
		e.Problem = fmt.Sprintf("%s has no build id, and too little else to show that it is of this build of %s", name,
			e.Program)
	default:
		e.Problem = fmt.Sprintf("%s has nothing for %s", name, e.Program)
	}
	e.Problem += "; " + contents(file)
	return e
}

// contents says what a file holds.
func contents(file *profile.File) string {
	const shown = 4
	d := digest.Of(file)
	var names []string
	for _, m := range d.Modules[:min(len(d.Modules), shown)] {
		name := fmt.Sprintf("%q (%.0f%%", cmp.Or(m.Path, "a nameless program"), 100*m.Share)
		if m.BuildID != "" {
			name += ", build id " + m.BuildID
		}
		names = append(names, name+")")
	}
	if len(names) == 0 || d.Samples == 0 && d.Branches == 0 {
		return "it holds no samples at all"
	}
	text := "it holds " + strings.Join(names, ", ")
	if len(d.Functions) > 0 {
		text += fmt.Sprintf(", with functions such as %q", d.Functions[0].Name)
	}
	return text
}
