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
	entry.count += n
	if n > entry.most {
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
		part := percent(e.count, whole)
		text += fmt.Sprintf("| %s | %d | %.3f%% | `%s` (%d) |\n", reason, e.count, part, e.example, e.most)
	}
	return text
}

type totals struct {
	files, verified, refused int
	programsRun, runs        int
	functions, eligible      int // of the verified files
	refusals, skips          tallies
	faults                   []error
	languages                map[language]share
}

// A share counts files, and those of them that were verified and showed no fault.
type share struct{ files, taken int }

func (s share) plus(other share) share { return share{s.files + other.files, s.taken + other.taken} }

func (s share) row(name string) string {
	return fmt.Sprintf("| %s | %d | %d | %.2f%% |\n", name, s.files, s.taken, percent(s.taken, s.files))
}

func (t totals) supported() (all share) {
	for _, l := range supportedLanguages() {
		all = all.plus(t.languages[l])
	}
	return all
}

func (t totals) languageTable() string {
	text := "\n| Language | Files | Taken | Share |\n|---|---|---|---|\n"
	for _, l := range append(supportedLanguages(), languageOther, noCode) {
		if s := t.languages[l]; s.files > 0 {
			text += s.row(string(l))
		}
	}
	return text + t.supported().row("C, C++, Rust and Go")
}

func sum(results []result) totals {
	t := totals{files: len(results), refusals: tallies{}, skips: tallies{}, languages: map[language]share{}}
	for _, r := range results {
		one := share{files: 1}
		switch {
		case r.fault != nil:
			t.faults = append(t.faults, fmt.Errorf("%s: %w", r.path, r.fault))
		case r.refusal != "":
			t.refused++
			t.refusals.add(r.refusal, r.path, 1)
		default:
			t.verified++
			one.taken = 1
			t.programsRun, t.runs = t.programsRun+min(r.runs, 1), t.runs+r.runs
			t.functions, t.eligible = t.functions+r.summary.Functions, t.eligible+r.summary.Copied
			for reason, n := range r.summary.Skipped {
				t.skips.add(reason, r.path, n)
			}
		}
		t.languages[r.language] = t.languages[r.language].plus(one)
	}
	return t
}

func (t totals) String() string {
	eligible := percent(t.eligible, t.functions)
	text := fmt.Sprintf("%d files: %d verified, %d refused, %d faults.\n",
		t.files, t.verified, t.refused, len(t.faults))
	text += fmt.Sprintf("%d programs behaved as their originals on %d command lines.\n", t.programsRun, t.runs)
	text += fmt.Sprintf("%d of the verified files' %d functions are eligible: %.2f%%.\n",
		t.eligible, t.functions, eligible)
	text += t.languageTable()
	text += t.refusals.table("Refused files", t.files)
	return text + t.skips.table("Skipped functions", t.functions)
}

func (t totals) verdict(minEligible, minTaken float64) error {
	eligible, taken := percent(t.eligible, t.functions), percent(t.supported().taken, t.supported().files)
	switch {
	case len(t.faults) > 0:
		return errors.Join(t.faults...)
	case t.verified == 0:
		return errors.New("no file was verified")
	case taken < minTaken:
		return fmt.Errorf("%.2f%% of the files in C, C++, Rust and Go are taken, less than %g%%", taken, minTaken)
	case eligible < minEligible:
		return fmt.Errorf("%.2f%% of the functions are eligible, which is less than %g%%", eligible, minEligible)
	}
	return nil
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }
