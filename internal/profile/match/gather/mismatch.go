package gather

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/digest"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// MismatchError says that a profile has too little of the program. Its text ends with advice for Temper's own command
// line, and another can make its own from the fields.
type MismatchError struct {
	// Problem says what is wrong, and what the profile holds.
	Problem string
	// Matched is the share of the profile that matches, which is zero if the program was not found in it.
	Matched float64
	Doubt   locate.Doubt
	// Program is the path that was given, and Recorded that of the module that is in doubt.
	Program, Recorded string

	isCounts, isVouchedFor bool
}

func (e *MismatchError) Error() string { return e.Problem + "; " + e.advice() }

// MatchedPercent is rounded down, so that a limit of that much lets the profile pass.
func (e *MismatchError) MatchedPercent() int { return int(math.Floor(100*e.Matched + 1e-8)) }

func (e *MismatchError) advice() string {
	const nameTheCopy = "if it was taken on an optimized copy, name that with --profiled-binary"
	const nameTheTwin = "the program has no symbols, so name an unstripped copy with --profiled-binary"
	accept := fmt.Sprintf(", or accept that share with --min-match %d%%", e.MatchedPercent())
	switch {
	case e.Doubt == locate.NoSymbols && e.Matched > 0:
		return nameTheTwin + accept
	case e.Doubt == locate.NoSymbols:
		return nameTheTwin
	case e.Matched > 0:
		return "profile this program" + accept
	case e.Doubt == locate.OtherID, e.Doubt == locate.OtherCode:
		const convert = "for an older build, give what 'temper profile convert --to temper --binary OLD -o " +
			"OLD.counts PROFILE' writes"
		if e.isVouchedFor {
			return convert
		}
		return convert + "; for an optimized copy, or the same code under another build id, " +
			"name that file with --profiled-binary"
	case e.Doubt == locate.OtherName:
		return fmt.Sprintf("the addresses in %q fit the program, so if they are its own, add --profiled-binary %s",
			e.Recorded, e.Program)
	case e.Doubt == locate.Unproved:
		return fmt.Sprintf("if %q was a copy of the program, give --profiled-binary a copy that is named %q",
			e.Recorded, filepath.Base(e.Recorded))
	case e.Doubt == locate.Anonymous:
		return "most of it ran in anonymous memory, as a JIT's code does; " +
			"if the program moves its code to huge pages, take a longer recording with temper record, " +
			"which follows that"
	case e.isCounts, e.isVouchedFor:
		return "profile this program"
	}
	return "profile this program; " + nameTheCopy
}

// checkMatch reports a file of which too little matches. Its parts have been added up in whole.
func (s *Sum) checkMatch(name string, file *profile.File, whole tally) error {
	matched, isCounts := whole.exact+whole.inferred, file.Parts[0].Recording == nil
	isEmptyCounts := isCounts && whole.inProgram() == 0 // the caller knows better what to say of those
	const rounding = 1e-9
	isEnough := matched >= (cmp.Or(s.opts.MinMatch, DefaultMinMatch)-rounding)*whole.inProgram()
	if isEmptyCounts || isEnough && (matched > 0 || isCounts) {
		return nil
	}
	e := &MismatchError{Program: s.opts.Path, isCounts: isCounts, isVouchedFor: s.opts.Profiled != ""}
	for _, part := range file.Parts {
		if part.Recording == nil || e.Doubt != locate.Absent {
			continue
		}
		var module *profile.Module
		if e.Doubt, module = s.locator.Explain(part.Recording); module != nil {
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
