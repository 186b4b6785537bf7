package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/temper-opt/temper/e2e/generator"
)

const (
	seedsVariable = "TEMPER_TEST_SEEDS"
	quickSeeds    = "1-12"
	loadHardening = "-mspeculative-load-hardening"
)

// TestGeneratedPrograms rewrites random C and C++ programs in every mode, and wants the original's output from each.
// A seed decides the program, the compiler, its flags, the link mode, the linker and whether to strip.
//
// By default a few fixed seeds run. TEMPER_TEST_SEEDS names another seed, or a range:
//
//	TEMPER_TEST_SEEDS=100-300 go test ./e2e -run TestGeneratedPrograms -timeout 1h
//
// With -artifacts, go test keeps each source below the folder _artifacts. For a few seeds in a hundred, the original
// fails to build or to run before Temper is tried, mostly with Clang's hardening or its block sections.
func TestGeneratedPrograms(t *testing.T) {
	t.Parallel()
	first, last := seedRange(t)
	for seed := first; seed <= last; seed++ {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			testSeed(t, seed)
		})
	}
}

func seedRange(t *testing.T) (first, last uint64) {
	t.Helper()
	seeds := cmp.Or(os.Getenv(seedsVariable), quickSeeds)
	from, to, _ := strings.Cut(seeds, "-")
	first, firstErr := strconv.ParseUint(from, 10, 32)
	last, lastErr := strconv.ParseUint(cmp.Or(to, from), 10, 32)
	if firstErr != nil || lastErr != nil || first > last {
		t.Fatalf("%s is %q, want a seed or a range such as 100-300", seedsVariable, seeds)
	}
	return first, last
}

func testSeed(t *testing.T, seed uint64) {
	language, build := buildOfSeed(seed)
	source := filepath.Join(t.ArtifactDir(), fmt.Sprintf("seed%d%s", seed, language))
	must(t, os.WriteFile(source, []byte(generator.Program(seed, language)), 0o644))
	t.Logf("seed %d is built with: %s\nto keep its source: %s=%d go test ./e2e -run TestGeneratedPrograms -artifacts",
		seed, strings.Join(build, " "), seedsVariable, seed)

	p := buildProgram(t, config{source: source, build: build})
	again := observe(t, nil, p.executable())
	if again.outcome != p.trained.outcome && slices.Contains(build, loadHardening) {
		t.Skip("Clang's hardening has made the original's output depend on its addresses")
	}
	order := int(seed)
	for _, m := range []mode{{kind: fromProfile}, {shuffled, order}, {halved, order}, {kind: counting}} {
		t.Run(m.String(), func(t *testing.T) {
			dir := p.rewrite(t, m)
			checkRuns(t, p, m, dir)
			checkGeneratedCodeMoved(t, p, dir)
			if m.kind == shuffled {
				checkGeneratedCallsChanged(t, p, dir)
			}
		})
	}
}

// checkGeneratedCodeMoved fails a rewrite that behaves well only because it copied little.
func checkGeneratedCodeMoved(t *testing.T, p *program, dir string) {
	t.Helper()
	output := openImage(t, filepath.Join(dir, executableName))
	generated, copied := 0, 0
	for _, s := range functionSymbols(t, p.modules[0].unstripped) {
		if !strings.HasPrefix(s.Name, generator.FunctionPrefix) || strings.Contains(s.Name, ".") {
			continue // a suffix marks a part of a function
		}
		generated++
		if _, hasCopy := output.copyOf(s); hasCopy {
			copied++
		}
	}
	// Hardened code tests its return addresses, so only its leaves can move.
	if copied == 0 || copied < generated/2 && !slices.Contains(p.build, loadHardening) {
		t.Errorf("only %d of the %d generated functions have a copy", copied, generated)
	}
}

func checkGeneratedCallsChanged(t *testing.T, p *program, dir string) {
	t.Helper()
	// Hardened callers are not copied, and a function in block sections has no one frame to follow.
	if slices.Contains(p.build, loadHardening) || slices.Contains(p.build, "-DBLOCK_SECTIONS") {
		return
	}
	facts := p.callFacts(t, dir)
	for _, kind := range []string{inlined, promoted} {
		if facts.count(kind, generator.FunctionPrefix) == 0 {
			t.Errorf("no call of the generated functions is %s", kind)
		}
	}
}

// buildOfSeed returns a compiler and its flags, as the build directive takes them.
func buildOfSeed(seed uint64) (generator.Language, []string) {
	random := rand.New(rand.NewPCG(seed, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	// The compilers take turns, so that a short run has them all.
	compiler := []string{"gcc", "g++", "clang-22", "clang++-22"}[seed%4]
	language, isClang := generator.C, strings.HasPrefix(compiler, "clang")
	if strings.Contains(compiler, "++") {
		language = generator.CXX
	}
	linkMode, linker := pick("pie", "pie", "nopie", "static", "static-pie"), pick("bfd", "gold", "lld", "mold")
	if linkMode == "static-pie" && linker == "gold" {
		linker = "bfd" // gold has no such mode
	}
	level := pick("-O0", "-O1", "-O2", "-O2", "-O3", "-Os")
	build := []string{compiler, level, linkMode, linker, "-pthread", "-w"}
	for _, flags := range optionalFlags(language, isClang, linker) {
		if random.IntN(4) == 0 {
			build = append(build, strings.Fields(flags)...)
		}
	}
	if level == "-O0" && slices.Contains(build, loadHardening) {
		build[1] = "-O1" // at -O0, Clang's hardening can make the original itself crash
	}
	return language, build
}

func optionalFlags(language generator.Language, isClang bool, linker string) []string {
	flags := []string{
		"strip", "-g", "-fcf-protection", "-fno-plt", "-fno-omit-frame-pointer", "-fstack-protector-strong",
		"-fstack-clash-protection", "-ffunction-sections -Wl,--gc-sections", "-Wl,-z,now",
	}
	// lld reads only Clang's intermediate code, and the other linkers would need a plugin for that.
	if isClang == (linker == "lld") {
		flags = append(flags, "-flto")
	}
	if language == generator.C {
		flags = append(flags, "-fexceptions")
	}
	if isClang {
		return append(flags, "-fbasic-block-sections=all -DBLOCK_SECTIONS", loadHardening)
	}
	if language == generator.CXX {
		flags = append(flags, "-fnon-call-exceptions -DTHROW_ON_FAULT")
	}
	return append(flags, "-fno-reorder-blocks-and-partition", "-fno-jump-tables")
}
