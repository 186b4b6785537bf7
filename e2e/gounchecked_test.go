package e2e

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

const allowUnknownGo = "--allow-unknown-go"

// calledGo returns the flag that makes the linker give a program another toolchain's version.
func calledGo(version string) string { return "-ldflags=-X 'runtime.buildVersion=" + version + "'" }

func TestUncheckedGoIsRewrittenWhenAllowed(t *testing.T) {
	t.Parallel()
	shuffle := []mode{{kind: shuffled, seed: 1}}
	for _, c := range []struct {
		release, options, version string
		modes                     []mode
	}{
		{"1.27", "", "go1.28.0", everyMode()},
		{"1.27", "pie", "go1.28rc1", shuffle},
		{"1.26", "", "go1.27-devel_0a1b2c3d Mon Mar 2 10:00:00 2026 -0800", shuffle},
		{"1.25", "", "go1.29.1", shuffle},
		{"1.21", "pie", "go1.27beta1", shuffle},
	} {
		b := goBuild{program: "stress", release: c.release, options: c.options}
		t.Run(b.String(), func(t *testing.T) {
			t.Parallel()
			p := b.build(t, calledGo(c.version)+" -X main.release=unchecked")
			checkRefusedFor(t, p, allowUnknownGo)
			for _, m := range c.modes {
				dir := p.rewrite(t, m, allowUnknownGo)
				checkRuns(t, p, m, dir)
				temper(t, nil, "verify", p.executable(), filepath.Join(dir, executableName))
			}
		})
	}
}

func TestUncheckedGoIsRewrittenWhenCompared(t *testing.T) {
	t.Parallel()
	const version = "go1.28.0"
	p, output := goBuild{program: "lines"}.build(t, calledGo(version)), tempFile(t, executableName)
	got := temper(t, nil, "optimize", p.executable(), "-o", output, "--train", "{}", "--compare", "--rounds=6",
		"--min-gain=none")
	if !strings.Contains(got.stderr, version) {
		t.Errorf("no warning names %s:\n%s", version, got.stderr)
	}
	checkSameBehaviour(t, "trained", observe(t, nil, output), p.trained)
	checkCopies(t, p, filepath.Dir(output), []string{"main.main"}, nil)
}

func TestVendorsGoNeedsNoFlag(t *testing.T) {
	t.Parallel()
	p := goBuild{program: "stress"}.build(t, calledGo("go1.26.99 (Vendor 1.26.99-1) X:strictfipsruntime"))
	m := mode{kind: shuffled, seed: 1}
	checkRuns(t, p, m, p.rewrite(t, m))
}

func TestUncheckedGoWithOtherTablesIsRefusedEvenWhenAllowed(t *testing.T) {
	t.Parallel()
	p, m := goBuild{program: "lines"}.compile(t, calledGo("go1.28.0")), mode{kind: shuffled, seed: 1}
	output := filepath.Join(p.rewrite(t, m, allowUnknownGo), executableName)

	const magic, laterMagic = "\xf1\xff\xff\xff\x00\x00\x01\x08", "\xf2\xff\xff\xff\x00\x00\x01\x08"
	for _, path := range []string{p.executable(), output} {
		testenv.WriteProgram(t, path, bytes.ReplaceAll(readFile(t, path), []byte(magic), []byte(laterMagic)))
	}
	for _, args := range [][]string{
		append(p.rewriteArguments(m, p.modules[0], t.TempDir()), allowUnknownGo),
		{"verify", p.executable(), output},
	} {
		got := tryTemper(t, nil, args...)
		if !refusedByName(got, p.executable(), "function table of the known format") {
			t.Errorf("%s does not give the reason: status %d\n%s", args[0], got.status, got.stderr)
		}
	}
}
