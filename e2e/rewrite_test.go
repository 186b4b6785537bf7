package e2e

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

type modeKind int

const (
	fromProfile modeKind = iota
	shuffled
	counting
	halved // shuffled, with half the blocks left in the original
)

// A mode is one way to have temper rewrite a program.
type mode struct {
	kind modeKind
	seed int
}

func everyMode() []mode {
	return []mode{{kind: fromProfile}, {kind: shuffled, seed: 1}, {kind: counting}}
}

func (m mode) String() string {
	switch m.kind {
	case fromProfile:
		return "profile"
	case shuffled:
		return "shuffle" + strconv.Itoa(m.seed)
	case halved:
		return "halved"
	}
	return "counting"
}

// arguments returns the command line that rewrites input. Only a rewrite from a profile uses train.
// It copies all that ran, since the programs check that their code runs in copies.
func (m mode) arguments(input, output, train string) []string {
	switch m.kind {
	case fromProfile:
		return []string{"optimize", input, "-o", output, "--train", train, "--max-growth=none"}
	case shuffled:
		return []string{"optimize", input, "-o", output, "--blocks=shuffle", "--seed", strconv.Itoa(m.seed), "--all"}
	case halved:
		return append(mode{shuffled, m.seed}.arguments(input, output, train), "--cold-blocks=leave")
	}
	return []string{"instrument", input, "-o", output, "--counts", output + ".counts"}
}

// rewriteArguments returns the command line that rewrites one of p's modules into dir.
func (p *program) rewriteArguments(m mode, mod module, dir string) []string {
	train := "{}"
	if mod.name == libraryName {
		train = shellQuote(p.executable())
	}
	return m.arguments(mod.path, filepath.Join(dir, mod.name), p.launcher+train)
}

// rewrite rewrites every module of p, and returns the folder that holds the outputs.
func (p *program) rewrite(t *testing.T, m mode, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, mod := range p.modules {
		temper(t, nil, append(p.rewriteArguments(m, mod, dir), flags...)...)
	}
	return dir
}

// forEachRewrite builds a program and runs its rewrite in each mode, then check on it, as parallel subtests.
func forEachRewrite(t *testing.T, c config, check func(t *testing.T, p *program, m mode, dir string)) {
	t.Helper()
	t.Run(c.name(), func(t *testing.T) {
		t.Parallel()
		p := buildProgram(t, c)
		for _, m := range everyMode() {
			t.Run(m.String(), func(t *testing.T) {
				t.Parallel()
				dir := p.rewrite(t, m)
				checkRuns(t, p, m, dir)
				check(t, p, m, dir)
			})
		}
	})
}

func shellQuote(word string) string {
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
