package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A new table replaces the old, which is about a third of a stripped file. A position-independent program from
// before Go 1.26 is not among these builds, because it keeps its old table.
func TestGoOutputDropsTheOldTable(t *testing.T) {
	t.Parallel()
	for _, b := range []goBuild{
		{program: "stress", options: "strip"},
		{program: "stress", options: "strip pie"},
		{program: "stress", options: "strip", release: oldestGoRelease},
		{program: "stress", options: "strip pie", release: newestGoRelease},
		{program: "cgo", options: "strip"},
	} {
		t.Run(b.String(), func(t *testing.T) {
			t.Parallel()
			p := b.build(t)
			dir := p.rewrite(t, mode{kind: shuffled, seed: 1}, "--only", "main.main")
			checkShapeLasts(t, p, filepath.Join(dir, executableName))
			growth := len(readFile(t, filepath.Join(dir, executableName))) - len(readFile(t, p.executable()))
			if table := int(lineTableSection(t, openImage(t, p.executable())).Size); growth > table/2 {
				t.Errorf("copying one function adds %d bytes, and the old table has %d", growth, table)
			}
		})
	}
}

// Linux maps 64 KiB around each page that is touched, and twice that if offsets and addresses are rounded differently.
func TestGoTableHasAnOffsetLikeItsAddress(t *testing.T) {
	t.Parallel()
	p := goBuild{program: "stress", options: "strip"}.build(t)
	path := filepath.Join(p.rewrite(t, mode{kind: shuffled, seed: 1}, "--only", "main.main"), executableName)
	if table := lineTableSection(t, openImage(t, path)); (table.Addr-table.Offset)%(64<<10) != 0 {
		t.Errorf("the table at %#x has the offset %#x", table.Addr, table.Offset)
	}
	checkSameBehaviour(t, "unseen", observe(t, nil, path, unseenArgument), p.unseen)
}

func TestSameGoInputGivesSameBytes(t *testing.T) {
	t.Parallel()
	// This build has both kinds of unwind table, and relocations.
	checkSameBytes(t, goBuild{program: "cgo", options: "pie"}.build(t))
}

// A stripped Go program still has its functions' names, in the runtime's table.
func TestOnlyAndSkipTakeGoNames(t *testing.T) {
	t.Parallel()
	p := goBuild{program: "stress", options: "strip"}.build(t)
	named := []string{"main.defers", "main.interpret"}
	functions := namesByGosym(t, p.executable(), p.callSites(t, p.unseen.marks))
	for flag, copiesNamed := range map[string]bool{"--only": true, "--skip": false} {
		t.Run(flag, func(t *testing.T) {
			dir := p.rewrite(t, mode{kind: shuffled, seed: 1}, flag, named[0], flag, named[1])
			path := filepath.Join(dir, executableName)
			got, output := observe(t, nil, path, unseenArgument), openImage(t, path)
			checkSameBehaviour(t, "unseen", got, p.unseen)
			for i, address := range p.callSites(t, got.marks) {
				function, _, _ := strings.Cut(functions[i], " ")
				if want := slices.Contains(named, function) == copiesNamed; output.inCopy(address) != want {
					t.Errorf("%s ran at %#x: in a copy is %t, want %t", function, address, !want, want)
				}
			}
		})
	}
}
