package e2e

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/dwarfcheck"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func checkDWARF(t *testing.T, original, output string) *dwarfcheck.Report {
	t.Helper()
	report, err := dwarfcheck.Check(dwarfcheck.Files{Program: original}, dwarfcheck.Files{Program: output})
	must(t, err)
	return report
}

// checkRewrittenDWARF rewrites a program in each mode, and wants the original's DWARF at every address.
func checkRewrittenDWARF(t *testing.T, p *program, modes ...mode) {
	t.Helper()
	for _, m := range modes {
		report := checkDWARF(t, p.executable(), filepath.Join(p.rewrite(t, m), executableName))
		if !report.Agrees() || report.Locations < 100 {
			t.Errorf("%s: %s", m, report)
		}
	}
}

func TestCopiesHaveTheDWARFOfTheirOrigins(t *testing.T) {
	t.Parallel()
	trained, stressed := mode{kind: fromProfile}, mode{kind: shuffled, seed: 1}
	for _, c := range []config{
		newConfig("fixtures/scopes.c", "gcc -O2 -gdwarf-5 pie"),
		newConfig("fixtures/scopes.c", "gcc -O2 -gdwarf-4 nopie"),
		newConfig("fixtures/scopes.c", "gcc -O1 -gdwarf-2 -gstrict-dwarf nopie"),
		newConfig("fixtures/scopes.c", "clang-22 -O2 -gdwarf-5 -ffunction-sections pie"),
		newConfig("fixtures/scopes.c", "clang-22 -O2 -gdwarf-4 nopie"),
		newConfig("fixtures/frames.c", "gcc -O2 -g pie"),
		newConfig("fixtures/lines.cc", "g++ -O2 -g -flto pie"),
		newConfig("fixtures/scopes.c", "clang-22 aarch64 -O2 -g nopie"),
		newConfig("fixtures/frames.c", "gcc aarch64 -O2 -g pie -mbranch-protection=standard"),
	} {
		t.Run(filepath.Base(c.source)+"_"+c.name(), func(t *testing.T) {
			t.Parallel()
			checkRewrittenDWARF(t, compile(t, c), trained, stressed)
		})
	}
	// These bring a standard library, so each gets only one mode.
	t.Run("rustc", func(t *testing.T) {
		t.Parallel()
		checkRewrittenDWARF(t, compile(t, newConfig("fixtures/lines.rs", "rustc -O -g")), stressed)
	})
	for release, m := range map[string]mode{"": trained, oldestGoRelease: stressed} { // DWARF 5 and 4
		t.Run("go"+release, func(t *testing.T) {
			t.Parallel()
			checkRewrittenDWARF(t, goBuild{program: "lines", release: release}.compile(t), m)
		})
	}
}

// A corruption replaces bytes throughout a section of DWARF 4.
type corruption struct{ section, old, new string }

// wrongRegister says that what is in %rdi is in %rsi.
func wrongRegister() corruption { return corruption{".debug_loc", "\x01\x00\x55", "\x01\x00\x54"} }

// of returns the path of a corrupted copy of a program.
func (c corruption) of(t *testing.T, path string) string {
	t.Helper()
	content, section := readFile(t, path), openImage(t, path).Section(c.section)
	stored := content[section.Offset:][:section.Size]
	if !bytes.Contains(stored, []byte(c.old)) {
		t.Fatalf("%s has no %q", c.section, c.old)
	}
	copy(stored, bytes.ReplaceAll(stored, []byte(c.old), []byte(c.new)))
	corrupted := tempFile(t, executableName)
	testenv.WriteProgram(t, corrupted, content)
	return corrupted
}

func TestDWARFCheckerFindsCorruption(t *testing.T) {
	t.Parallel()
	p := compile(t, newConfig("fixtures/scopes.c", "gcc -O2 -gdwarf-4 nopie"))
	output := filepath.Join(p.rewrite(t, mode{kind: shuffled, seed: 1}), executableName)
	for kind, c := range map[dwarfcheck.Kind]corruption{
		dwarfcheck.Line:        {".debug_line", "scopes.c", "slopes.c"},
		dwarfcheck.Function:    {".debug_str", "forget", "forgot"},
		dwarfcheck.InlinedCall: {".debug_str", "measure", "leisure"},
		dwarfcheck.FrameBase:   {".debug_info", "\x01\x9c", "\x01\x56"}, // from the CFA to %rbp
		dwarfcheck.Variable:    {".debug_str", "weight", "height"},
		dwarfcheck.Location:    wrongRegister(),
		dwarfcheck.CallSite:    {".debug_abbrev", "\x8a\x82\x01", "\x8b\x82\x01"}, // the tag of its parameters
		dwarfcheck.Declaration: {".debug_str", "global_sink", "global_link"},
	} {
		report := checkDWARF(t, p.executable(), c.of(t, output))
		isFound := slices.ContainsFunc(report.Examples, func(d dwarfcheck.Difference) bool {
			isInCopy := d.Address != d.Origin
			return d.Kind == kind && (isInCopy || kind == dwarfcheck.Declaration)
		})
		if !isFound {
			t.Errorf("a corrupted %s is not found:\n%s", kind, report)
		}
	}
}
