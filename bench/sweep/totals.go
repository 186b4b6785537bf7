package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A tally counts the cases of one reason, and remembers the file that has the most.
type tally struct {
	count, most int
	example     string
}

type tallies map[string]tally

func (t tallies) add(reason, path string, n int) {
	entry := t[reason]
	if entry.count += n; n > entry.most {
		entry.most, entry.example = n, path
	}
	t[reason] = entry
}

// table lists the reasons, the most frequent first, with their shares of whole.
func (t tallies) table(heading string, whole int) string {
	if len(t) == 0 {
		return ""
	}
	text := "\n| " + heading + " | Count | Share | Most in |\n|---|---|---|---|\n"
	byCount := func(a, b string) int { return cmp.Or(t[b].count-t[a].count, strings.Compare(a, b)) }
	for _, reason := range slices.SortedFunc(maps.Keys(t), byCount) {
		e := t[reason]
		text += fmt.Sprintf("| %s | %d | %.3f%% | `%s` (%d) |\n", reason, e.count, percent(e.count, whole), e.example, e.most)
	}
	return text
}

type totals struct {
	files, verified, refused int
	programsRun, runs        int
	functions, eligible      int // of the verified files
	refusals, skips          tallies
	faults                   []error
}

func sum(results []result) totals {
	t := totals{files: len(results), refusals: tallies{}, skips: tallies{}}
	for _, r := range results {
		switch {
		case r.fault != nil:
			t.faults = append(t.faults, fmt.Errorf("%s: %w", r.path, r.fault))
		case r.refusal != "":
			t.refused++
			t.refusals.add(r.refusal, r.path, 1)
		default:
			t.verified++
			t.programsRun, t.runs = t.programsRun+min(r.runs, 1), t.runs+r.runs
			t.functions, t.eligible = t.functions+r.summary.Functions, t.eligible+r.summary.Copied
			for reason, n := range r.summary.Skipped {
				t.skips.add(reason, r.path, n)
			}
		}
	}
	return t
}

func (t totals) String() string {
	return fmt.Sprintf("%d files: %d verified, %d refused, %d faults.\n", t.files, t.verified, t.refused, len(t.faults)) +
		fmt.Sprintf("%d programs behaved as their originals on %d command lines.\n", t.programsRun, t.runs) +
		fmt.Sprintf("%d of the verified files' %d functions are eligible: %.2f%%.\n", t.eligible, t.functions, percent(t.eligible, t.functions)) +
		t.refusals.table("Refused files", t.files) + t.skips.table("Skipped functions", t.functions)
}

func (t totals) verdict(minEligible float64) error {
	switch share := percent(t.eligible, t.functions); {
	case len(t.faults) > 0:
		return errors.Join(t.faults...)
	case t.verified == 0:
		return errors.New("no file was verified")
	case share < minEligible:
		return fmt.Errorf("%.2f%% of the functions are eligible, which is less than %g%%", share, minEligible)
	}
	return nil
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }
