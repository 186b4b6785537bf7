package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/temper-opt/temper/bench/internal/harness"
	"github.com/temper-opt/temper/bench/internal/stress"
)

// passes returns the lines that report a passed test: "ok NAME", perhaps with a result, or the form of Rust's tests.
func passes(o stress.Outcome) (lines []string) {
	for line := range strings.SplitSeq(o.Stdout, "\n") {
		if strings.HasPrefix(line, "ok ") || strings.HasPrefix(line, "test ") && strings.HasSuffix(line, " ... ok") {
			lines = append(lines, line)
		}
	}
	return lines
}

// withoutDWARF drops the passes that need a program's own DWARF, which a counting copy lacks.
func withoutDWARF(passes []string) []string {
	needsDWARF := func(line string) bool { return strings.HasPrefix(line, "ok from DWARF: ") }
	return slices.DeleteFunc(slices.Clone(passes), needsDWARF)
}

// checkOriginal wants a run that is worth comparing with.
func checkOriginal(o stress.Outcome) error {
	passed := len(passes(o))
	if o.Status != stress.Success || passed == 0 {
		return fmt.Errorf("the original ended with %s after %d passes\n%s",
			o.Status, passed, harness.LastLines(o.Stderr))
	}
	for line := range strings.SplitSeq(o.Stdout, "\n") {
		if strings.HasPrefix(line, "unmet: ") {
			return fmt.Errorf("the original does not show what the suite looks for\n%s", line)
		}
	}
	return nil
}

// judge wants the rewrite to reach its end, with each of the original's passes in any order.
func judge(wanted []string, rewrite stress.Outcome) error {
	got := passes(rewrite)
	lost := without(wanted, got)
	if len(lost) == 0 && rewrite.Status == stress.Success {
		return nil
	}
	return fmt.Errorf("the rewrite ended with %s, and lacks %d of the original's passes\n%s%s%s",
		rewrite.Status, len(lost), excerpt("- ", lost), excerpt("+ ", without(got, wanted)),
		harness.LastLines(rewrite.Stderr))
}

// without returns the lines that are left once each of the others has taken away one that equals it.
func without(lines, others []string) (left []string) {
	unused := map[string]int{}
	for _, line := range others {
		unused[line]++
	}
	for _, line := range lines {
		unused[line]--
		if unused[line] < 0 {
			left = append(left, line)
		}
	}
	return left
}

func excerpt(prefix string, lines []string) string {
	var text strings.Builder
	for _, line := range lines[:min(len(lines), 5)] {
		text.WriteString(prefix + line + "\n")
	}
	return text.String()
}

// checkLoaded wants executable memory of each file in the maps that the suite saved.
func checkLoaded(tree string, files []string) error {
	maps, err := os.ReadFile(filepath.Join(tree, mapsFile))
	if err != nil {
		return err
	}
	running := map[string]bool{}
	for line := range strings.SplitSeq(string(maps), "\n") {
		if before, path, named := strings.Cut(line, " /"); named && strings.Contains(before, " r-xp ") {
			running["/"+path] = true
		}
	}
	for _, file := range files {
		if path := filepath.Join(tree, file); !running[path] {
			return fmt.Errorf("%s was never loaded", path)
		}
	}
	return nil
}

// checkCounted wants the counts file of each counting copy, which the copy creates when it starts.
func checkCounted(tree string, files []string) error {
	for _, file := range files {
		if _, err := os.Stat(stress.CountsOf(filepath.Join(tree, file))); err != nil {
			return fmt.Errorf("%s left no counts: %w", file, err)
		}
	}
	return nil
}
