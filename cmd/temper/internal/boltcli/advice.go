package boltcli

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/profile/match/gather"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// advised returns an error of the library with what to do about it, in terms of the flags that these tools take.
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
	if _, ok := errors.AsType[*pipeline.UncheckedGoError](err); ok {
		return "use temper optimize with --allow-unknown-go, or with --compare, which checks the output"
	}
	if errors.Is(err, counts.ErrEmpty) || errors.Is(err, counts.ErrOtherFormat) {
		return "give a file that a counting copy or -w wrote"
	}
	return ""
}

// advisedWarnings does the same for warnings.
func advisedWarnings(warnings []temper.Warning) (texts []string) {
	for _, w := range warnings {
		text := w.Text
		switch w.Cause {
		case temper.ThinProfile:
			text += "; more samples, or -instrument, will gain more"
		case temper.ProfiledFileReplaced:
			text += "; -w keeps counts that need no such file"
		}
		texts = append(texts, text)
	}
	return texts
}

func adviceOnMismatch(e *gather.MismatchError) string {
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
