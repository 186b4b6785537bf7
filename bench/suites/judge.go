package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper/bench/internal/harness"
	"github.com/temper-opt/temper/bench/internal/stress"
)

const mapsFile = "maps"

// passes returns the lines that report a passed test: "ok NAME", perhaps with a result, or the form of Rust's tests.
func passes(o stress.Outcome) (lines []string) {
	for line := range strings.SplitSeq(o.Stdout, "\n") {
		if strings.HasPrefix(line, "ok ") || strings.HasPrefix(line, "test ") && strings.HasSuffix(line, " ... ok") {
			lines = append(lines, line)
		}
	}
	return lines
}

// judge wants both to reach their end, and each of the original's passes from the rewrite, in any order.
func judge(original, rewrite stress.Outcome) error {
	wanted := passes(original)
	if original.Status != stress.Success || len(wanted) == 0 {
		return fmt.Errorf("the original ended with %s after %d passes\n%s", original.Status, len(wanted), harness.LastLines(original.Stderr))
	}
	passed := map[string]int{}
	for _, line := range passes(rewrite) {
		passed[line]++
	}
	var lost []string
	for _, line := range wanted {
		if passed[line]--; passed[line] < 0 {
			lost = append(lost, line)
		}
	}
	if len(lost) > 0 || rewrite.Status != stress.Success {
		return fmt.Errorf("the rewrite ended with %s, and lacks %d of the original's passes\n%s\n%s",
			rewrite.Status, len(lost), strings.Join(lost[:min(len(lost), 10)], "\n"), harness.LastLines(rewrite.Stderr))
	}
	return nil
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
