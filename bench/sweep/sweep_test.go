package main

import (
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/bench/internal/stress"
	"github.com/temper-opt/temper/bench/internal/stress/stresstest"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestExamine(t *testing.T) {
	sort := testenv.Need(t, "sort")
	for _, c := range []struct {
		name, temper, step string
		refusal, fault     string
	}{
		{name: "faithful", temper: stresstest.Faithful, step: "text"},
		{name: "other output", temper: stresstest.Writes("echo"), step: "text", fault: "behaves differently"},
		{name: "other status", temper: stresstest.Writes(`sort "$@"; exit 3`), step: "text", fault: "exit status 3"},
		{name: "useless command line", temper: stresstest.Faithful, step: "absent", fault: "the original ended"},
		{
			name: "refusal", temper: "echo has 9 bytes appended after its ELF content >&2; exit 1",
			refusal: "appended bytes",
		},
		{name: "unknown error", temper: "echo cannot rewrite >&2; exit 1", fault: "cannot rewrite"},
		{
			name: "failed verification", temper: "echo failed verification: 2 GiB >&2; exit 1",
			fault: "failed verification",
		},
		{name: "panic", temper: "echo panic: 2 GiB >&2; exit 2", fault: "panic"},
		{name: "nothing copied", temper: "echo {}", fault: "copied no function"},
	} {
		t.Run(c.name, func(t *testing.T) {
			trials := []trial{{"sort", []string{c.step}, stress.Success}}
			got := examine(t.Context(), stresstest.Rewriter(t, c.temper), sort, t.TempDir(), trials)
			stresstest.WantError(t, got.fault, c.fault)
			if got.refusal != c.refusal {
				t.Errorf("refusal %q, want %q", got.refusal, c.refusal)
			}
		})
	}
}

func TestChoose(t *testing.T) {
	dir, program := t.TempDir(), testenv.Need(t, "true")
	in := func(name string) string { return filepath.Join(dir, name) }
	for _, name := range []string{"a", "b", "c", "large"} {
		stresstest.WantError(t, stress.CopyProgram(program, in(name)), "")
	}
	err := errors.Join(
		os.Truncate(in("large"), 16<<20+1),
		os.Link(in("a"), in("hard")),
		os.Symlink("b", in("soft")),
		os.WriteFile(in("script"), []byte(strings.Repeat("#!/bin/sh\n", 20)), 0o755),
	)
	stresstest.WantError(t, err, "")
	choose := func(r rule, wanted string) []string {
		r.roots, r.maxMiB, r.machine = []string{dir}, 16, elf.EM_X86_64
		files, _, err := r.choose(func(path string) bool { return path == wanted })
		stresstest.WantError(t, err, "")
		return files
	}
	all := choose(rule{all: true}, "")
	if !slices.Equal(slices.Sorted(slices.Values(all)), []string{in("a"), in("b"), in("c")}) {
		t.Fatalf("all the files are %v", all)
	}
	if got := choose(rule{count: 1}, all[2]); !slices.Equal(got, []string{all[0], all[2]}) {
		t.Errorf("the first and the wanted one of %v are %v", all, got)
	}
}

func TestVerdict(t *testing.T) {
	summary := temper.Rewrite{Functions: 200, Copied: 195, Skipped: map[string]int{"PLT": 5}}
	verified := result{path: "a", language: languageGo, summary: summary}
	refused := result{path: "b", language: languageRust, refusal: "appended bytes"}
	both := sum([]result{verified, refused})
	stresstest.WantError(t, both.verdict(97, 0), "")
	stresstest.WantError(t, both.verdict(98, 0), "97.50%")
	stresstest.WantError(t, both.verdict(0, 99), "50.00% of the files")
	stresstest.WantError(t, sum([]result{verified, {language: languageOther, refusal: "OCaml"}}).verdict(0, 99), "")
	stresstest.WantError(t, sum([]result{refused}).verdict(0, 0), "no file")
	stresstest.WantError(t, sum([]result{verified, {path: "c", fault: errors.New("crash")}}).verdict(0, 0), "c: crash")
	for _, want := range []string{
		"1 verified, 1 refused, 0 faults", "| PLT | 5 | 2.500% |", "| appended bytes | 1 |", "| Rust | 1 | 0 |",
	} {
		if !strings.Contains(both.String(), want) {
			t.Errorf("no %q in\n%s", want, both)
		}
	}
}

func TestLanguageOf(t *testing.T) {
	for want, path := range map[language]string{
		languageC:   testenv.Need(t, "true"),
		languageCPP: testenv.Need(t, "ld.gold"),
		languageGo:  testenv.Need(t, "gofmt"),
	} {
		got, err := languageOf(path)
		stresstest.WantError(t, err, "")
		if got != want {
			t.Errorf("%s is in %s, want %s", path, got, want)
		}
	}
}

func TestMirrorKeepsLinksWithinItself(t *testing.T) {
	original, rewritten := t.TempDir(), filepath.Join(t.TempDir(), "mirror")
	library, link := filepath.Join(original, "lib", "a.so.1"), filepath.Join(original, "lib", "a.so")
	stresstest.WantError(t, stress.CopyProgram(testenv.Need(t, "true"), library), "")
	stresstest.WantError(t, os.Symlink("a.so.1", link), "")
	m, err := newMirror(original, rewritten)
	stresstest.WantError(t, err, "")
	stresstest.WantError(t, os.WriteFile(m.twin(library), []byte("rewritten"), 0o600), "")
	for path, want := range map[string]bool{link: false, m.twin(link): true} {
		content, err := os.ReadFile(path)
		stresstest.WantError(t, err, "")
		if got := string(content) == "rewritten"; got != want {
			t.Errorf("%s leads to the rewrite: %v, want %v", path, got, want)
		}
	}
	_, err = m.findTrials(packageTrials())
	stresstest.WantError(t, err, "packages/fetch")
}
