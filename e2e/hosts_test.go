package e2e

import (
	"debug/elf"
	"debug/gosym"
	"encoding/binary"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/testkit/perftest"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// Temper must write the same bytes on a machine of either architecture.
func TestAArch64Host(t *testing.T) {
	t.Parallel()
	must(t, watchSources())
	other := filepath.Join(t.TempDir(), "temper")
	// With the flags of a release, so that the two share the build cache.
	build := goCommand(t, "", "build", "-trimpath", "-ldflags=-w", "-o", other, temperPackage)
	build.Env = append(build.Env, "GOARCH=arm64", "CGO_ENABLED=0")
	testenv.OutputOf(t, build)

	t.Run("arithmetic", func(t *testing.T) { checkArithmeticIsPortable(t, other) })
	for _, machine := range []testenv.Machine{testenv.X86, testenv.AArch64} {
		t.Run(machine.GOARCH(), func(t *testing.T) {
			t.Parallel()
			checkHostsAgree(t, other, machine)
		})
	}
}

// buildWords builds fixtures/words.c as a static program.
func buildWords(t *testing.T, machine testenv.Machine, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "words")
	flags = append([]string{"-O2", "-static", "-o", path, "testdata/fixtures/words.c"}, flags...)
	testenv.Output(t, machine.Tool(t, "gcc"), flags...)
	return path
}

// emulated returns the start of a shell command that runs a program of a machine.
func emulated(t *testing.T, machine testenv.Machine) string {
	return strings.Join(machine.Launcher(t), " ") + " "
}

func writeRecording(t *testing.T, f *perftest.File) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "perf.data")
	must(t, os.WriteFile(path, f.Bytes(), 0o600))
	return path
}

// trainedCounts returns the path of the counts of a run of a program.
func trainedCounts(t *testing.T, program, args string) string {
	t.Helper()
	dir := t.TempDir()
	train := emulated(t, testenv.MachineOf(program)) + "{} " + args
	temper(t, nil, "optimize", program, "-o", dir+"/out", "--train", train, "--save-profile", dir+"/counts")
	return dir + "/counts"
}

func checkHostsAgree(t *testing.T, otherTemper string, machine testenv.Machine) {
	program, edited := buildWords(t, machine), buildWords(t, machine, "-DEDITED")
	counts := trainedCounts(t, program, "500")
	samples := writeRecording(t, perftest.Emulate(t, program, "20").Samples(37))
	for name, args := range map[string][]string{
		"counts":        {"optimize", program, "--profile", counts},
		"samples":       {"optimize", program, "--profile", samples},
		"older profile": {"optimize", edited, "--profile", counts},
		"counting copy": {"instrument", program, "--counts", "/counts", "--only", "main", "--only", "weigh"},
	} {
		own, other := t.TempDir(), t.TempDir()
		into := func(dir string) []string {
			if args[0] == "optimize" { // the inferred counts show a difference that happens to leave the order alone
				return slices.Concat(args, []string{"-o", dir + "/out", "--save-profile", dir + "/counts"})
			}
			return slices.Concat(args, []string{"-o", dir + "/out"})
		}
		temper(t, nil, into(own)...)
		testenv.OutputOf(t, testenv.Command(t, otherTemper, into(other)...))
		for _, file := range namesIn(t, own) {
			t.Run(name+"/"+file, func(t *testing.T) { checkSameFile(t, own+"/"+file, other+"/"+file) })
		}
	}
}

// checkArithmeticIsPortable looks at all of Temper's own code in a build for AArch64. Package portable explains.
func checkArithmeticIsPortable(t *testing.T, path string) {
	// These say what a run took, and nothing that is written depends on them.
	measures := regexp.MustCompile(`/internal/(app/triage|run/\w+)\.`)
	const fusesOnPurpose = "/internal/base/portable.Exp"
	isInexact := regexp.MustCompile(`^math\.(arch)?(?i:exp|log|pow|a?(sin|cos|tan)|hypot|cbrt|erf|l?gamma)`).MatchString

	file, err := elf.Open(path)
	must(t, err)
	defer file.Close() //nolint:errcheck // only read
	text := file.Section(".text")
	code, err := text.Data()
	must(t, err)
	lines, err := file.Section(".gopclntab").Data()
	must(t, err)
	table, err := gosym.NewTable(nil, gosym.NewLineTable(lines, text.Addr))
	must(t, err)

	arch, foundOnPurpose := decode.ArchOf(elf.EM_AARCH64), false
	for _, f := range table.Funcs {
		isOwn := strings.Contains(f.Name, "temper-opt/temper") || strings.HasPrefix(f.Name, "main.")
		for pc := f.Entry; pc < f.End && isOwn && !measures.MatchString(f.Name); pc += arch.PCQuantum {
			var in decode.Inst
			var fault string
			isFused := binary.LittleEndian.Uint32(code[pc-text.Addr:])>>24 == 0x1f // fmadd and its three negations
			switch {
			case isFused && strings.HasSuffix(f.Name, fusesOnPurpose):
				foundOnPurpose = true
			case isFused:
				fault = "fuses a product with a sum; put the product in float64()"
			case in.Decode(arch, code[pc-text.Addr:]) && in.Flow.Direct():
				if callee := table.PCToFunc(in.Target(pc)); callee != nil && isInexact(callee.Name) {
					fault = "calls " + callee.Name + "; use package portable"
				}
			}
			if fault != "" {
				source, line, _ := table.PCToLine(pc)
				t.Errorf("%s:%d: %s %s", source, line, f.Name, fault)
			}
		}
	}
	if !foundOnPurpose {
		t.Errorf("the fused instructions of %s were not found, so others would not be either", fusesOnPurpose)
	}
}
