package e2e

import (
	"encoding/json"
	"path/filepath"
	"testing"
)

func TestSummaryDescribesTheOutput(t *testing.T) {
	t.Parallel()
	p := buildProgram(t, newConfig("programs/switch.c", "gcc -O2 pie"))
	dir := t.TempDir()
	args := p.rewriteArguments(mode{kind: fromProfile}, p.modules[0], dir)
	printed := temper(t, nil, append(args, "--json")...).stdout
	checkRuns(t, p, mode{kind: fromProfile}, dir)

	type change struct{ Before, After int }
	var summary struct {
		Output            string
		Functions, Copied int
		InCopies          float64 `json:"instructions_in_copies"`
		TakenBranches     change  `json:"taken_branches"`
		HotCodeBytes      change  `json:"hot_code_bytes"`
		FileBytes         change  `json:"file_bytes"`
	}
	if err := json.Unmarshal([]byte(printed), &summary); err != nil {
		t.Fatalf("%v in:\n%s", err, printed)
	}
	output := filepath.Join(dir, executableName)
	sizes := change{len(readFile(t, p.executable())), len(readFile(t, output))}
	for claim, holds := range map[string]bool{
		"output is the output's path":          summary.Output == output,
		"main and interpret count as copied":   summary.Copied >= 2 && summary.Copied <= summary.Functions,
		"nearly all instructions are copied":   summary.InCopies > 0.8 && summary.InCopies <= 1,
		"training took branches":               summary.TakenBranches.Before > 0,
		"there is hot code before and after":   summary.HotCodeBytes.Before > 0 && summary.HotCodeBytes.After > 0,
		"file_bytes gives the two files' size": summary.FileBytes == sizes,
	} {
		if !holds {
			t.Errorf("the summary denies that %s:\n%s", claim, printed)
		}
	}
}
