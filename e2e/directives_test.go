package e2e

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// A config is one build of a test program and what is expected of it. The package comment describes the fields.
type config struct {
	source    string
	build     []string
	flags     []string
	parts     []string
	library   string
	status    int
	copied    []string
	notCopied []string
	unpatched []string
	mayRefuse string
	// Some rewrite must have each of the wanted facts, and none may have a forbidden one.
	wanted, forbidden []callFact
}

// newConfig describes a build of a file under testdata, for a test that states its own expectations.
func newConfig(source, build string) config {
	return config{source: filepath.Join("testdata", source), build: strings.Fields(build)}
}

// aarch64Word, anywhere after the compiler's name, makes a build one for AArch64.
const aarch64Word = "aarch64"

func (c config) machine() testenv.Machine {
	if slices.Contains(c.build, aarch64Word) {
		return testenv.AArch64
	}
	return testenv.X86
}

func (c config) name() string {
	return strings.Join(c.build, "_")
}

// readConfigs returns the builds for x86-64 that the directives in a source file ask for.
func readConfigs(t *testing.T, source string) []config {
	t.Helper()
	configs := readDirectives(t, source, "build")
	if len(configs) == 0 {
		t.Fatalf("%s has no build directive", source)
	}
	return configs
}

// readDirectives returns the builds that start with a key, which is build or aarch64.
func readDirectives(t *testing.T, source, key string) (configs []config) {
	t.Helper()
	var common []string
	var builds [][]string
	for line := range strings.Lines(string(readFile(t, source))) {
		directive, ok := strings.CutPrefix(line, "//@ ")
		switch {
		case !ok:
		case strings.HasPrefix(directive, "build:"), strings.HasPrefix(directive, aarch64Word+":"):
			builds = append(builds, []string{directive})
		case len(builds) == 0:
			common = append(common, directive)
		default:
			builds[len(builds)-1] = append(builds[len(builds)-1], directive)
		}
	}
	for _, own := range builds {
		if words, ok := strings.CutPrefix(own[0], key+":"); ok {
			c := config{source: source, build: strings.Fields(words)}
			c.apply(t, common)
			c.apply(t, own[1:])
			configs = append(configs, c)
		}
	}
	return configs
}

func (c *config) apply(t *testing.T, directives []string) {
	t.Helper()
	for _, directive := range directives {
		key, value, _ := strings.Cut(directive, ":")
		words := strings.Fields(value)
		if len(words) == 0 {
			t.Fatalf("%s: the directive %q has no value", c.source, key)
		}
		switch key {
		case "flags":
			c.flags = append(c.flags, words...)
		case "source":
			for _, word := range words {
				c.parts = append(c.parts, partPath(word))
			}
		case "library":
			c.library = partPath(words[0])
		case "status":
			status, err := strconv.Atoi(words[0])
			must(t, err)
			c.status = status
		case "copied":
			c.copied = append(c.copied, words...)
		case "not-copied":
			c.notCopied = append(c.notCopied, words...)
		case "unpatched":
			c.unpatched = append(c.unpatched, words...)
		case inlined, promoted, leftByCall, leftByThunk, veneered:
			c.wanted = append(c.wanted, factsOf(key, words...)...)
		case "not-" + inlined, "not-" + promoted:
			c.forbidden = append(c.forbidden, factsOf(strings.TrimPrefix(key, "not-"), words...)...)
		case "may-refuse":
			c.mayRefuse = strings.Join(words, " ")
		default:
			t.Fatalf("%s: unknown directive %q", c.source, key)
		}
	}
}

func partPath(name string) string {
	return filepath.Join("testdata", "parts", name)
}
