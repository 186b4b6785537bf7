package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/profile/match/gather"
)

// percentage is a share, written as 30% or 30, or up to 1 as a fraction.
type percentage struct{ share *float64 }

func (p percentage) Type() string { return "PERCENT" }
func (p percentage) String() string {
	return fmt.Sprintf("%g%%", 100*max(cmp.Or(*p.share, gather.DefaultMinMatch), 0))
}

func (p percentage) Set(text string) error {
	number, isPercent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(number, 64)
	if isPercent || share > 1 {
		share /= 100
	}
	if err != nil || !(share >= 0 && share <= 1) {
		return errors.New("give a share from 0 to 100%")
	}
	*p.share = cmp.Or(share, -1)
	return nil
}

func addMatchingFlags(command *cobra.Command, path *string, minMatch *float64) {
	command.Flags().StringVar(path, "profiled-binary", "",
		"the `FILE` that the profiles were taken on, if it is not PROG and not at the recorded path")
	command.Flags().Var(percentage{minMatch}, "min-match",
		"fail if less than this share of a profile from another build matches")
}

func qualityLines(q *temper.ProfileQuality) (text string) {
	if q == nil {
		return ""
	}
	if q.Samples+q.Branches > 0 {
		amount, verdict := largeCount(q.Samples)+" samples", "thin"
		if q.Branches > 0 {
			amount = largeCount(q.Branches) + " branches"
		}
		if q.Thick {
			verdict = "thick enough"
		}
		const format = "%s, %.1f%% in this program; %s, covering about %.0f%% of its time"
		text = line("profile", fmt.Sprintf(format, amount, 100*q.InProgram, verdict, 100*q.Coverage))
	}
	if q.Stale {
		const format = "%.1f%% matched exactly, %.1f%% by inference, %.1f%% not at all"
		m := q.Match
		text += line("stale profile", fmt.Sprintf(format, 100*m.Exact, 100*m.Inferred, 100*m.Unmatched))
	}
	return text
}
