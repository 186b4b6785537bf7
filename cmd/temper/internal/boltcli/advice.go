package boltcli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/profile/match/gather"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// errorInBoltsTerms replaces advice that names Temper's own flags, which these tools do not take.
func errorInBoltsTerms(err error) error {
	if mismatch, ok := errors.AsType[*gather.MismatchError](err); ok {
		return fmt.Errorf("%s; %s", mismatch.Problem, adviceFor(mismatch))
	}
	if errors.Is(err, counts.ErrEmpty) || errors.Is(err, counts.ErrOtherFormat) {
		return fmt.Errorf("%w; give a file that a counting copy or -w wrote", err)
	}
	return errors.New(inBoltsTerms(err.Error()))
}

// inBoltsTerms does that for the messages that have no type.
func inBoltsTerms(message string) string {
	return strings.NewReplacer(
		"that --only and --skip allow", "that -funcs and -skip-funcs allow",
		"or --train,", "or -instrument,",
		"add --allow-unknown-go, or use temper optimize with", "use temper optimize with --allow-unknown-go, or with",
		"--save-profile keeps", "-w keeps",
	).Replace(message)
}

func adviceFor(e *gather.MismatchError) string {
	const putBack = "an optimized copy must still be at the path where it ran"
	const giveTheTwin = "the program has no symbols, so give the unstripped one and strip the output"
	accept := fmt.Sprintf(", or accept that share with -stale-threshold=%d", 100-e.MatchedPercent())
	switch {
	case e.Doubt == locate.NoSymbols && e.Matched > 0:
		return giveTheTwin + accept
	case e.Doubt == locate.NoSymbols:
		return giveTheTwin
	case e.Matched > 0:
		return "profile this program" + accept
	case e.Doubt == locate.OtherID:
		return "its addresses fit the program, so if only the build id differs, add -ignore-build-id"
	case e.Doubt == locate.OtherCode:
		return "for an older build, give -data what 'perf2bolt OLD -p PROFILE -profile-format=yaml -o OLD.counts' " +
			"writes; " + putBack
	case e.Doubt == locate.OtherName:
		return fmt.Sprintf("the addresses in %q fit the program, so if they are its own, add -ignore-build-id",
			e.Recorded)
	case e.Doubt == locate.Unproved:
		return fmt.Sprintf("if %q was a copy of the program, give a copy that is named %q", e.Recorded,
			filepath.Base(e.Recorded))
	case e.Doubt == locate.Anonymous:
		return "most of it ran in anonymous memory, as a JIT's code does; " +
			"if the program moves its code to huge pages, take a longer recording that begins when the program starts"
	}
	return "profile this program; " + putBack
}
