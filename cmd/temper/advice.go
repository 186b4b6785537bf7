package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/profile/match/gather"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// advised returns an error of the library with what to do about it, in terms of the command's flags.
func advised(err error) error {
	if advice := adviceOn(err); advice != "" {
		return fmt.Errorf("%w; %s", err, advice)
	}
	return err
}

func adviceOn(err error) string {
	if mismatch, ok := errors.AsType[*gather.MismatchError](err); ok {
		return adviceOnMismatch(mismatch)
	}
	if e, ok := errors.AsType[*locate.UnrelatedError](err); ok {
		return fmt.Sprintf("name the file that %s was optimized into, or for an older build give what "+
			"'temper profile convert --to temper --binary %s -o OLD.counts PROFILE' writes, without --profiled-binary",
			e.Program, e.Profiled)
	}
	if errors.Is(err, counts.ErrEmpty) || errors.Is(err, counts.ErrOtherFormat) {
		return "give a file that a counting copy or --save-profile wrote"
	}
	return ""
}

func adviceOnMismatch(e *gather.MismatchError) string {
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
		if e.ProfiledNamed {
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
	case e.IsCounts, e.ProfiledNamed:
		return "profile this program"
	}
	return "profile this program; " + nameTheCopy
}
