package e2e

import (
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// variants are the ways in which a program is built for AArch64. Each has one word for each of the choices.
func variants() []string {
	return []string{
		"gcc -O2 pie bfd 64k unprotected symbols",
		"clang -O2 pie lld 4k bti strip",
		"gcc -O2 nopie bfd 16k bti strip",
		"clang -O2 nopie lld 64k unprotected symbols",
		"gcc -Os pie lld 64k bti symbols",
		"clang -O0 pie bfd 16k unprotected strip",
		"gcc -O2 static bfd 4k unprotected strip",
		"clang -Os static lld 16k bti symbols",
		"gcc -O1 static-pie bfd 64k bti symbols",
	}
}

// dynamicVariants is how many of the first variants are not static. Only those are quick to rewrite.
const dynamicVariants = 6

// choices lists the words that stand in each other's place.
func choices() [][]string {
	return [][]string{
		{"gcc", "clang"},
		{"-O0", "-O1", "-O2", "-Os", "-Oz"},
		{"pie", "nopie", "static", "static-pie"},
		{"bfd", "lld", "gold"},
		{"4k", "16k", "64k"},
		{"bti", "unprotected"},
		{"strip", "symbols"},
	}
}

// TestAArch64Programs builds each case in one variant, or in all if TEMPER_TEST_SLOW is set.
func TestAArch64Programs(t *testing.T) {
	t.Parallel()
	everyVariant := os.Getenv("TEMPER_TEST_SLOW") != ""
	for _, source := range slices.Concat(sourcesIn(t, "programs"), sourcesIn(t, "aarch64")) {
		cases := readDirectives(t, source, aarch64Word)
		// Rust needs a compiler of its own, which would take CI longer to fetch than the rest takes to run.
		if len(cases) == 0 || filepath.Ext(source) == ".rs" && !everyVariant {
			continue
		}
		t.Run(filepath.Base(source), func(t *testing.T) {
			t.Parallel()
			for _, c := range aarch64Builds(cases, everyVariant) {
				t.Run(c.name(), func(t *testing.T) {
					t.Parallel()
					testConfig(t, c)
				})
			}
		})
	}
}

func aarch64Builds(cases []config, everyVariant bool) (builds []config) {
	for i, c := range cases {
		chosen := variants()
		if !everyVariant {
			turn := crc32.ChecksumIEEE([]byte(filepath.Base(c.source))) + uint32(i)
			chosen = chosen[turn%dynamicVariants:][:1]
		}
		for _, variant := range chosen {
			build := c.inVariant(variant)
			isNew := !slices.ContainsFunc(builds, func(b config) bool { return b.name() == build.name() })
			if isNew && (build.library == "" || !isStatic(build.build)) {
				builds = append(builds, build)
			}
		}
	}
	return builds
}

// inVariant makes the choices that the case's own words leave open.
func (c config) inVariant(variant string) config {
	words, own := strings.Fields(variant), slices.Clone(c.build)
	for i, alternatives := range choices() {
		if at := slices.IndexFunc(own, func(w string) bool { return slices.Contains(alternatives, w) }); at >= 0 {
			words[i] = own[at]
			own = slices.Delete(own, at, at+1)
		}
	}
	c.build = slices.Concat(inLanguage(filepath.Ext(c.source), words), own, []string{aarch64Word})
	c.build = slices.DeleteFunc(c.build, func(w string) bool { return w == "unprotected" || w == "symbols" })
	// A thunk stands for a call that pushes its return address.
	c.wanted = slices.DeleteFunc(slices.Clone(c.wanted), func(f callFact) bool { return f.kind == leftByThunk })
	return c
}

// inLanguage names the compiler for a source's extension, and leaves out what means nothing to that.
func inLanguage(extension string, words []string) []string {
	family, level, rest := words[0], words[1], words[2:]
	switch extension {
	case ".S":
		return append([]string{"gcc"}, rest...)
	case ".rs":
		rest = slices.DeleteFunc(rest, func(w string) bool { return w == "bti" })
		return append([]string{"rustc", "-Copt-level=" + strings.TrimPrefix(level, "-O")}, rest...)
	case ".cc":
		return append([]string{map[string]string{"gcc": "g++", "clang": "clang++-22"}[family], level}, rest...)
	}
	return append([]string{map[string]string{"gcc": "gcc", "clang": "clang-22"}[family], level}, rest...)
}
