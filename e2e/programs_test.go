package e2e

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// patchSize is the length of the jump that replaces a function's entry on x86-64.
const patchSize = 5

func sourcesIn(t *testing.T, folder string) []string {
	t.Helper()
	sources, err := filepath.Glob(filepath.Join("testdata", folder, "*"))
	if err != nil || len(sources) == 0 {
		t.Fatalf("found no programs: %v", err)
	}
	return sources
}

func TestPrograms(t *testing.T) {
	t.Parallel()
	for _, source := range sourcesIn(t, "programs") {
		t.Run(filepath.Base(source), func(t *testing.T) {
			t.Parallel()
			for _, c := range readConfigs(t, source) {
				t.Run(c.name(), func(t *testing.T) {
					t.Parallel()
					testConfig(t, c)
				})
			}
		})
	}
}

func testConfig(t *testing.T, c config) {
	p := buildProgram(t, c)
	if len(c.copied) == 0 && len(c.wanted) == 0 && len(p.trained.marks) == 0 {
		t.Fatal("the case has no IN_COPY and no copied directive, so it would pass if nothing moved")
	}
	for _, name := range slices.Concat(c.copied, c.notCopied, c.unpatched) {
		p.lookUp(t, name)
	}
	for _, fact := range c.forbidden {
		p.lookUp(t, fact.subject)
	}
	// In a small function, one random order may well be the harmless one.
	modes := append(everyMode(), mode{kind: shuffled, seed: 2}, mode{kind: halved, seed: 3})
	var rewrites []callFacts
	for _, m := range modes {
		t.Run(m.String(), func(t *testing.T) {
			dir := t.TempDir()
			for _, mod := range p.modules {
				args := p.rewriteArguments(m, mod, dir)
				got := tryTemper(t, nil, args...)
				if refusedByName(got, mod.path, c.mayRefuse) {
					return
				}
				mustHaveSucceeded(t, got, args)
				checkWhatEmulatorsMiss(t, openImage(t, filepath.Join(dir, mod.name)))
			}
			checkCopies(t, p, dir, c.copied, c.notCopied)
			checkUnpatched(t, p, dir)
			checkRuns(t, p, m, dir)
			facts := p.callFacts(t, dir)
			facts.forbid(t, c.forbidden...)
			rewrites = append(rewrites, facts)
		})
	}
	if len(rewrites) == len(modes) { // and so no pattern has left a mode out
		united(rewrites).want(t, c.wanted...)
	}
}

func refusedByName(got outcome, input, reason string) bool {
	// The input's path holds the test's name, which may hold the reason.
	message := strings.ToLower(strings.ReplaceAll(got.stderr, input, ""))
	return reason != "" && got.status == 1 && strings.Contains(message, strings.ToLower(reason))
}

func checkCopies(t *testing.T, p *program, dir string, copied, notCopied []string) {
	t.Helper()
	hasCopy := func(name string) bool {
		mod, function := p.lookUp(t, name)
		_, ok := openImage(t, filepath.Join(dir, mod.name)).copyOf(function)
		return ok
	}
	for _, name := range copied {
		if !hasCopy(name) {
			t.Errorf("%s has no copy", name)
		}
	}
	for _, name := range notCopied {
		if hasCopy(name) {
			t.Errorf("%s has a copy, and must not", name)
		}
	}
}

func checkUnpatched(t *testing.T, p *program, dir string) {
	t.Helper()
	for _, name := range p.unpatched {
		mod, symbol := p.lookUp(t, name)
		original := openImage(t, mod.path)
		size := original.patchedBytes(t, symbol.Value)
		before := original.bytesAt(t, symbol.Value, size)
		after := openImage(t, filepath.Join(dir, mod.name)).bytesAt(t, symbol.Value, size)
		if !bytes.Equal(before, after) {
			t.Errorf("%s began % x and now begins % x", name, before, after)
		}
	}
}
